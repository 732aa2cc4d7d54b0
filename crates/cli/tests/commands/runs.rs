//! What happens around a run: interrupts, full disks, occupied folders, budgets and threads.

use std::fs;

use crate::support::*;

fn with_data() -> Folder {
    let folder = Folder::new();
    folder.write_table("data.csv", &real(3));
    folder.write_table("counts.csv", &counts());
    folder
}

/// A long table of few lines, which is square once its absent pairs are zeros.
fn diagonal(side: usize) -> String {
    (0..side).fold("row,col,value\n".to_owned(), |file, key| file + &format!("{key},{key},3\n"))
}

#[test]
fn an_earlier_fit_needs_force_and_other_folders_are_never_emptied() {
    let folder = with_data();
    folder.fit_briefly("pca data.csv --out fit");
    folder.write("fit/notes.txt", "mine");
    folder.run("pca data.csv --out fit").ends(1, &["--force"]);
    folder.fit_briefly("pca data.csv --out fit --force --seed 5");
    assert_eq!((&folder.summary("fit")["seed"], folder.text("fit/notes.txt")), (&5.into(), "mine".to_owned()));

    folder.run("pca fit/scores.parquet --out fit --force").ends(1, &["would lose the input"]);

    let before = folder.list("");
    folder.run("pca data.csv --out . --force").ends(1, &["not a stickbreak fit"]);
    folder.run("export fit --out . --force").ends(1, &["left alone"]);
    assert_eq!(folder.list(""), before);
}

#[test]
fn when_the_budget_runs_out_the_fit_is_saved_as_not_converged() {
    let folder = with_data();
    folder.run("pca data.csv --out fit --budget 40 --until converged").ends(3, &["NOT converged", "warning:"]);
    assert_eq!(folder.summary("fit")["converged"], false);
    folder.run("simulate fit --out new.csv").ends(0, &["had not converged"]);
}

#[test]
fn a_setting_or_a_shape_too_large_for_memory_is_refused_with_its_limit() {
    let folder = with_data();
    for setting in ["--draws 4000000000", "--chains 100000", "--model basic --max-dimensions 4000000000"] {
        folder.run(&format!("factorize counts.csv --out fit {setting}")).ends(1, &["limit"]);
    }
    folder.write("sparse.csv", diagonal(40_000));
    for command in ["pca", "factorize"] {
        folder.run(&format!("{command} sparse.csv --absent zero --out fit")).ends(1, &["40000 x 40000", "limit"]);
    }
}

#[test]
fn one_seed_gives_the_same_draws_on_any_number_of_threads() {
    let folder = with_data();
    for command in ["pca data.csv", "factorize counts.csv"] {
        let [one, four] = [1, 4].map(|threads| {
            folder.fit_briefly(&format!("{command} --out fit --force --threads {threads}"));
            ["draws", "scores"].map(|table| fs::read(folder.path(&format!("fit/{table}.parquet"))).unwrap())
        });
        assert!(one == four);
    }
}

#[cfg(unix)]
mod unix {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    use std::thread;
    use std::time::Duration;

    use super::*;

    /// Starts a long fit, and sends it this signal once it has some draws.
    fn interrupt(folder: &Folder, signal: &str) -> Run {
        let mut command =
            folder.command("factorize counts.csv --out fit --force --chains 2 --warmup 10 --draws 400000");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The first line comes when reading is done, and the first draws soon after.
        let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
        notes.next();
        thread::sleep(Duration::from_secs(1));
        assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
        Run::from(child.wait_with_output().unwrap())
    }

    #[test]
    fn sigterm_saves_a_partial_fit_beside_the_earlier_one() {
        let folder = with_data();
        folder.fit_briefly("pca data.csv --out fit");
        let earlier = folder.text("fit/summary.json");
        interrupt(&folder, "TERM").ends(130, &["Saved in", "fit-partial"]);
        assert_eq!(
            (folder.text("fit/summary.json"), &folder.summary("fit-partial")["partial"]),
            (earlier, &true.into())
        );
        assert_eq!(folder.list(""), ["counts.csv", "data.csv", "fit", "fit-partial"]);
    }

    #[test]
    fn ctrl_c_saves_the_finished_draws_as_partial() {
        let folder = with_data();
        interrupt(&folder, "INT").ends(130, &["partial"]);

        let summary = folder.summary("fit");
        assert_eq!((&summary["partial"], &summary["converged"]), (&true.into(), &false.into()));
        assert!((1..400_000).contains(&summary["run"]["draws"].as_u64().unwrap()));
        folder.run("simulate fit --out new.csv").ends(0, &[]);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_table_too_large_for_a_memory_cap_is_refused_with_the_cap() {
        let folder = Folder::new();
        folder.write("sparse.csv", diagonal(12_000));
        let output = folder.run_after("ulimit -v 512000", "factorize sparse.csv --absent zero --threads 2 --out fit");
        output.ends(1, &["out of memory", "limit of 500 MB"]);
        assert_eq!(folder.list(""), ["sparse.csv"]);
    }

    /// A limit on the size of files kills the writer, or fails its write as a full disk does if the signal is ignored.
    #[test]
    fn a_kill_or_a_full_disk_while_writing_leaves_the_earlier_fit() {
        let folder = with_data();
        folder.fit_briefly("pca data.csv --out fit");
        let earlier = (folder.list("fit"), folder.text("fit/summary.json"));
        for (trap, status) in [("trap '' XFSZ;", Some(1)), ("", None)] {
            let arguments = format!("pca data.csv --out fit --force --seed 2 {BRIEFLY}");
            assert_eq!(folder.run_after(&format!("{trap} ulimit -c 0; ulimit -f 8"), &arguments).status, status);
            assert_eq!((folder.list("fit"), folder.text("fit/summary.json")), earlier);
            folder.run("simulate fit --out new.csv --force").ends(0, &[]);
        }
        let unfinished: Vec<_> = folder.list("").into_iter().filter(|name| name.starts_with('.')).collect();
        assert_eq!(unfinished.len(), 1, "only the kill leaves anything behind");
        folder.run(&format!("simulate {} --out other.csv", unfinished[0])).ends(1, &["not a saved fit"]);
    }
}
