//! `factorize` and `pca`: what they say and what they save.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_demo_fits_a_table_and_images_with_no_warning() {
    let folder = Folder::new();
    folder.run("demo").ends(0, &["Forina", "flavanoids", "1797 images of 8 x 8", "Alpaydin", "Open the reports"]);
    for (name, dimensions, shown) in [("wines", 3..=8, "Factor 3"), ("pca", 15..=60, "Pattern 3")] {
        let fit = format!("stickbreak-demo/{name}");
        assert_eq!(folder.summary(&fit)["warnings"], json!([]), "{name}");
        let estimate = folder.summary(&fit)["dimension"]["estimate"].as_u64().unwrap();
        assert!(dimensions.contains(&estimate), "{name}: {estimate}");
        assert!(folder.text(&format!("{fit}/report.html")).contains(shown));
    }
    folder.write("stickbreak-demo/digits.parquet", "mine");
    folder.run("demo").ends(1, &["other data"]);
}

#[test]
fn pca_says_how_it_read_and_saves_the_answer() {
    let folder = Folder::new();
    folder.write_table("data.csv", &with_gaps(&real(3)));
    let run = folder.run("pca data.csv --out fit").ends(0, &["Leading columns", "total variance", "Converged"]);
    assert!(run.stdout.starts_with("The data have 3 detectable dimensions."), "{}", run.stdout);
    assert!(run.stderr.starts_with("Read data.csv as text separated by commas: 120 rows x 12 columns, 206 missing"));

    let summary = folder.summary("fit");
    for (field, value) in [("format_version", json!(2)), ("command", json!("pca")), ("model", json!("adaptive"))] {
        assert_eq!(summary[field], value);
    }
    assert_eq!(summary["data"], json!({"images": null, "rows": 120, "columns": 12, "missing": 206}));
    assert_eq!((&summary["dimension"]["estimate"], &summary["dimension"]["for_share"]["0.99"]), (&json!(3), &json!(3)));
    let parts = ["reading", "fitting", "summarising", "writing"].map(|part| summary["timing"][part].as_f64().unwrap());
    assert!((parts.iter().sum::<f64>() - summary["seconds"].as_f64().unwrap()).abs() < 1e-9);

    let (scores, loadings) = (folder.table("fit/scores.parquet"), folder.table("fit/loadings.parquet"));
    assert_eq!((scores.values.dim(), scores.labels[0].get(119)), ((120, 10), "s119"));
    assert_eq!((loadings.values.dim(), loadings.labels[0].get(11)), ((12, 6), "c11"));
}

#[test]
fn json_is_the_saved_summary_and_quiet_says_nothing_else() {
    let folder = Folder::new();
    folder.write_table("counts.csv", &counts());
    let run = folder.run("factorize counts.csv --out fit --json --quiet").ends(0, &[]);
    let printed: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(printed, folder.summary("fit"));
    assert_eq!(printed["dimension"]["estimate"], 2);
    assert!(run.stderr.lines().all(|line| line.starts_with("warning:")), "{}", run.stderr);
}

#[test]
fn a_stack_gives_one_fit_as_an_array_in_long_form_or_reduced() {
    let folder = Folder::new();
    let inputs = ["stack-u1.npy", "duckdb-long-stack.parquet", "duckdb-reduced.parquet"];
    inputs.iter().chain(&["duckdb-histogram.parquet"]).for_each(|name| folder.add_fixture(name));
    let options = ["", "", "--histogram duckdb-histogram.parquet"];
    let summaries = [0, 1, 2].map(|form| {
        folder.fit_briefly(&format!("factorize {} {} --out fit --force", inputs[form], options[form]));
        folder.summary("fit")
    });
    for summary in &summaries {
        assert_eq!(summary["data"], json!({"images": 3, "rows": 2, "columns": 3, "missing": 0}));
        assert_eq!(summary["quantities"], summaries[0]["quantities"]);
    }
    folder.run("factorize duckdb-reduced.parquet --out bare").ends(1, &["histogram", "--model basic"]);
    folder.fit_briefly("factorize duckdb-reduced.parquet --out bare --model basic --max-dimensions 2");
    assert_eq!(folder.summary("bare")["elbo"], Value::Null);
}

#[test]
fn patterns_add_up_to_their_running_sums() {
    let folder = Folder::new();
    folder.write_table("counts.csv", &counts());
    folder.fit_briefly("factorize counts.csv --out fit");
    let lines = folder.table("fit/patterns.parquet").values;
    let [first, second] = [lines.row(0), lines.row(60 * 20)];
    assert_eq!((second[0], second[1], second[2]), (2.0, 1.0, 1.0));
    assert_eq!(second[4], first[3] + second[3]);
}

#[test]
fn names_and_labels_stay_text_in_the_report_and_the_tables() {
    let folder = Folder::new();
    folder.write_table("data.csv", &real(3));
    let file = folder.text("data.csv").replace("c0", "<script>").replace("c1,", "身長,").replace("s0,", "=1+1,");
    folder.write("data.csv", file);
    folder.fit_briefly("pca data.csv --out fit").ends(3, &["report.html"]);
    for name in ["fit/report.html", "fit/figures/loadings.svg"] {
        let markup = folder.text(name);
        assert!(markup.contains(">&lt;script&gt;<") && markup.contains(">身長<") && !markup.contains("<script"));
    }
    folder.run("project fit data.csv --out scores.csv").ends(0, &[]);
    assert!(folder.text("scores.csv").contains("\n'=1+1,"));
}

#[test]
fn bad_input_ends_with_status_1_and_no_output() {
    let folder = Folder::new();
    for (command, contents, words) in [
        ("factorize", "a,b\n1,2\n3,2.5\n", &["data.csv, line 3, column \"b\"", "pca"][..]),
        ("pca", "a,b\n1,2\n3,inf\n", &["data.csv, line 3, column \"b\""]),
        ("pca", "a,b\n1,2\n", &["data.csv", "at least"]),
        ("pca", "a\n1\n5\n2\n", &["at least"]),
        ("factorize", "a,b\n0,0\n0,0\n", &["zeros"]),
        ("factorize", "image,row,col,value\n1,1,1,0\n1,4000000000,1,2\n", &["limit"]),
    ] {
        folder.write("data.csv", contents);
        folder.run(&format!("{command} data.csv --out new/fit")).ends(1, words);
    }
    folder.run("pca absent.csv --out fit").ends(1, &["absent.csv"]);
    assert_eq!(folder.list(""), ["data.csv"]);
}

#[test]
fn bad_usage_ends_with_status_2() {
    let folder = Folder::new();
    for arguments in [
        "",
        "pca a.csv",
        "pca a.csv --out f --model basic",
        "pca a.csv --out f --shape 8",
        "pca a.csv --out f --chains 0",
    ] {
        folder.run(arguments).ends(2, &[]);
    }
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    let folder = Folder::new();
    for command in ["", "demo", "factorize", "pca", "impute", "project", "simulate", "export", "completions"] {
        folder.run(&format!("{command} --help")).ends(0, &["Examples:"]);
    }
    for shell in ["bash", "zsh", "fish"] {
        folder.run(&format!("completions {shell}")).ends(0, &["factorize", "max-dimensions"]);
    }
}
