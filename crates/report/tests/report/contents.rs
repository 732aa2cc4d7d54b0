//! What each kind of fit shows.

use roxmltree::Document;
use stickbreak_report::{Context, EcdfPanel, Labels, Misfits, Report, StrayCell, SurprisingRow, ecdf_differences};
use stickbreak_zoo::{BayesianPca, Factorization, FactorizationOptions, Method, PcaOptions};

use crate::support::*;

const DIMENSION: &str = "overview strength cumulative-share probabilities";

#[test]
fn a_table_shows_named_loadings_grouped_scores_and_noise() {
    let data = real((120, 8), 2);
    let fit = BayesianPca::new().fit(data.view()).unwrap();
    let scores = fit.project(&data).unwrap().mean;
    let columns = ["身長", "体重"].map(String::from);
    let identifiers: Vec<_> = (0..120).map(|row| row.to_string()).collect();
    let labels = [
        Labels { name: "id", cells: identifiers.iter().map(String::as_str).collect() },
        Labels { name: "site", cells: ["north", "south"].repeat(60) },
    ];
    let context = Context { columns: &columns, scores: Some(scores.view()), labels: &labels, ..Context::default() };
    let report = Report::new(&fit, &context);

    assert_eq!(sound_figures(&report), format!("{DIMENSION} loadings scores noise check traces weights"));
    assert_says(&report, &["<h1>The data have 2 detectable dimensions</h1>", "passed its checks", "coloured by site"]);
    assert_says(&report, &["<th>R-hat</th>", "<th>variance[2]</th>", "<dt>Seed</dt><dd>1</dd>"]);
    for figure in ["loadings", "noise"] {
        let texts = texts(&report, figure);
        assert!(["身長", "体重", "Column 8"].iter().all(|name| texts.iter().any(|text| text == name)), "{texts:?}");
    }
}

#[test]
fn a_questionnaire_has_its_items_under_their_factors_and_a_wide_table_its_leading_columns() {
    let fit = brief::<PcaOptions>().fit(questionnaire(12).view()).unwrap();
    let report = Report::new(&fit, &Context::default());
    let table = report.html().split("<table class=\"factors\">").nth(1).unwrap();
    let lines = table.lines().filter_map(|line| line.split("<tr><th>Column ").nth(1)?.split("</th>").next());
    let items: Vec<(usize, bool)> =
        lines.map(|name| (name.split(' ').next().unwrap().parse().unwrap(), name.contains("Reversed"))).collect();
    assert_eq!(items.chunk_by(|one, next| one.0 % 2 == next.0 % 2).map(<[_]>::len).collect::<Vec<_>>(), [6, 6]);
    assert!(items.iter().all(|&(item, is_reversed)| is_reversed == (item == 1)), "{items:?}");
    assert_says(&report, &["after oblimin rotation", "Correlations between the factors", "of the total variance"]);

    let wide = Report::new(&brief::<PcaOptions>().fit(questionnaire(80).view()).unwrap(), &Context::default());
    assert!(sound_figures(&wide).contains("factors loadings") && !wide.html().contains("<table class=\"factors\">"));
    assert_eq!(texts(&wide, "factors").iter().filter(|text| text.starts_with("Column ")).count(), 24);
}

#[test]
fn the_worst_rows_and_cells_are_named() {
    let fit = brief::<PcaOptions>().fit(real((40, 6), 1).view()).unwrap();
    let misfits = Misfits {
        surprises: (0..40).map(|row| (row, 1.0 + 0.01 * row as f64)).collect(),
        worst_rows: vec![SurprisingRow { number: 7, name: "<i>plot 8", surprise: 9.0 }],
        strays: vec![StrayCell { row: "plot 9", column: 2, value: 1250.0, expected: 12.5 }],
        stray_count: 30,
    };
    let report = Report::new(&fit, &Context { misfits, ..Context::default() });
    sound_figures(&report);
    let texts = texts(&report, "misfits");
    for text in ["<i>plot 8", "Stray cells: 1 of 30", "plot 9", "Column 3", "1,250", "12.5"] {
        assert!(texts.iter().any(|shown| shown == text), "{text} in {texts:?}");
    }
}

#[test]
fn bars_are_as_tall_as_the_probabilities() {
    let fit = brief::<PcaOptions>().draws(200).fit(real((20, 6), 1).view()).unwrap();
    let svg = Report::new(&fit, &Context::default()).figure("probabilities").unwrap().svg();
    let document = Document::parse(&svg).unwrap();
    let filled = document.descendants().filter(|node| node.has_tag_name("path") && !node.has_attribute("stroke"));
    let corners = filled.flat_map(|path| path.attribute("d").unwrap().split('M').skip(1));
    let mut bars: Vec<Vec<f64>> = corners.map(|bar| bar.split(' ').map(|at| at.parse().unwrap()).collect()).collect();
    bars.sort_by(|first, second| first[0].total_cmp(&second[0]));
    let heights: Vec<f64> = bars.iter().map(|bar| bar[1] - bar[3]).collect();

    let (total, probabilities) = (heights.iter().sum::<f64>(), &fit.dimension().probabilities);
    assert_eq!(heights.len(), probabilities.len());
    assert!(heights.iter().zip(probabilities).all(|(height, share)| (height / total - share).abs() < 0.005));
}

#[test]
fn counts_show_loadings_for_a_table_and_images_for_a_stack() {
    let figures = |data| {
        let fit = brief::<FactorizationOptions>().fit_data(&data).unwrap();
        let report = Report::new(&fit, &Context::default());
        assert_says(&report, &["Do not rely on this answer yet", "<mark>"]);
        sound_figures(&report)
    };
    assert_eq!(figures(count_table()), format!("{DIMENSION} loadings scores noise check traces weights"));
    assert_eq!(figures(count_stack()), format!("{DIMENSION} patterns reconstruction simulations check traces weights"));
}

#[test]
fn pca_of_images_rebuilds_the_first_one() {
    let images = real((60, 20), 2);
    let fit = fit_images(&brief::<PcaOptions>().dimensions(2), &images, [5, 4]);
    let (scores, first) = (fit.project(&images).unwrap().mean, images.row(0).to_vec());
    let report = Report::new(&fit, &Context { scores: Some(scores.view()), first_image: &first, ..Context::default() });
    assert!(sound_figures(&report).ends_with("patterns reconstruction scores simulations check traces weights"));
    assert!(
        texts(&report, "reconstruction")
            .ends_with(&["0 dimensions", "1 dimension", "2 dimensions", "Observed"].map(String::from))
    );
    assert_says(&report, &["You asked for 2 dimensions</h1>", "the data may have more"]);
    assert!(!report.html().contains("probability of") && report.figure("probabilities").is_none());
}

#[test]
fn advi_shows_its_bound_and_says_that_it_is_approximate() {
    let fit = Factorization::basic().method(Method::Advi).max_dimensions(4).fit_data(&count_stack()).unwrap();
    let report = Report::new(&fit, &Context::default());
    assert!(sound_figures(&report).ends_with("check elbo densities weights"));
    assert_says(&report, &["This answer is approximate", "<dt>ELBO</dt>", "<dt>Pareto k</dt>"]);
    assert!(!report.html().contains("<th>R-hat</th>"));
}

#[test]
fn dimension_0_has_no_components_to_show() {
    let fit = BayesianPca::new().fit(real((200, 10), 0).view()).unwrap();
    let report = Report::new(&fit, &Context::default());
    assert_eq!(sound_figures(&report), "overview strength probabilities noise check traces weights");
    assert_says(&report, &["no detectable dimension", "probability of exactly 0"]);
    assert!(!report.html().contains("What are they?"));
}

#[test]
fn a_calibration_curve_is_marked_only_if_it_leaves_its_band() {
    let (x, lower, upper) = (&[0.0, 0.5, 1.0], &[0.0, -0.1, 0.0], &[0.0, 0.1, 0.0]);
    let panels = [("good", &[0.0, 0.05, 0.0]), ("bad", &[0.0, -0.2, 0.0])].map(|(title, difference)| EcdfPanel {
        title,
        x,
        difference,
        lower,
        upper,
    });
    let svg = ecdf_differences("Ranks", &panels).svg();
    assert!(svg.contains(">good<") && svg.contains(">bad (outside)<"));
}
