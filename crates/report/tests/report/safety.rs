//! Whatever the data hold, the page is inert, self-contained and small.

use ndarray::Array2;
use stickbreak_report::{Context, Labels, Report};
use stickbreak_zoo::{BayesianPca, PcaOptions, RealData};

use crate::support::*;

const MARKUP: &str = "\"><script>&\u{1}";
const SIZE_LIMIT: usize = 5_000_000;

#[test]
fn markup_in_any_name_stays_text() {
    let mut rows = real((40, 5), 1);
    // A constant column is named in the fit's own notes.
    rows.column_mut(0).fill(1.0);
    let columns = vec![MARKUP.to_owned(); 5];
    let mut data = RealData::new(5).unwrap().named(columns.clone());
    data.push(rows.view()).unwrap();
    let fit = brief::<PcaOptions>().fit_data(&data).unwrap();
    assert!(fit.notes().concat().contains("<script>"));
    let scores = fit.project(&rows).unwrap().mean;
    let context = Context {
        source: MARKUP,
        columns: &columns,
        scores: Some(scores.view()),
        labels: &[Labels { name: MARKUP, cells: [MARKUP, "=1+1"].repeat(20) }],
        command: MARKUP,
        input_notes: MARKUP,
        ..Context::default()
    };
    let report = Report::new(&fit, &context);

    sound_figures(&report);
    assert_says(&report, &["&quot;&gt;&lt;script&gt;&amp;", ">=1+1<", "default-src 'none'"]);
    assert!(!report.html().contains("<script"));
    for figure in ["loadings", "scores", "noise"] {
        assert!(texts(&report, figure).contains(&MARKUP.replace('\u{1}', "�")), "{figure}");
    }
}

#[test]
fn the_page_loads_nothing() {
    let fit = fit_images(&brief(), &real((40, 12), 1), [3, 4]);
    let report = Report::new(&fit, &Context::default());
    let html = report.html();
    assert!(html.contains("href=\"data:image/png"));
    assert_eq!(html.matches("href=").count(), html.matches("href=\"data:").count());
    assert!(["src=", "url(", "@import", "://"].iter().all(|reference| !html.contains(reference)));
}

#[test]
fn the_page_stays_small_with_many_rows_and_columns_and_long_names() {
    let fit = BayesianPca::new().dimensions(8).chains(1).warmup(2).draws(4).fit(real((12, 9000), 8).view()).unwrap();
    let long = "<".repeat(100_000);
    let columns: Vec<_> = (0..9000).map(|column| format!("{}{column}", &long[..1000])).collect();
    let scores = Array2::from_shape_fn((300_000, 8), |(row, dimension)| ((row * (dimension + 1)) as f64).sin());
    let groups: Vec<_> = (0..37).map(|group| format!("{group}{}", &long[..1000])).collect();
    let context = Context {
        source: &long,
        columns: &columns,
        scores: Some(scores.view()),
        labels: &[Labels { name: &long, cells: groups.iter().map(String::as_str).cycle().take(300_000).collect() }],
        command: &long,
        input_notes: &format!("{long}\n").repeat(100),
        ..Context::default()
    };
    let report = Report::new(&fit, &context);
    assert_says(&report, &["5,000 of the 300,000 rows"]);
    assert!(report.html().len() < SIZE_LIMIT, "{} bytes", report.html().len());
}

#[test]
fn numbers_of_any_size_and_a_single_draw_can_be_drawn() {
    for (factor, shift) in [(1e-100, 0.0), (1e100, 0.0), (1.0, 1e12)] {
        let fit = brief::<PcaOptions>().chains(1).draws(1).fit((real((40, 6), 2) * factor + shift).view()).unwrap();
        assert!(sound_figures(&Report::new(&fit, &Context::default())).contains("loadings"));
    }
}
