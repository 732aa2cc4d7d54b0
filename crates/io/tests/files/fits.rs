//! Saved fits: they reload, old ones stay readable, and damage is noticed.

use std::fs;
use std::path::{Path, PathBuf};

use stickbreak_io::{FORMAT_VERSION, FileModel, FittedFile, ReadOptions, SavedFit};
use stickbreak_zoo::{BayesianPca, Control, Factorization, Question};

use crate::support::*;

fn version_1(name: &str) -> PathBuf {
    fixture("../fits").join(name)
}

fn fit(model: &impl FileModel, input: &Path) -> FittedFile {
    FittedFile::new(model, input, &ReadOptions::default(), |_| {}).unwrap()
}

/// Fits the fixtures again, from the folder that holds their data so that no machine's path is saved.
fn rewrite_fixtures() {
    assert_eq!(FORMAT_VERSION, 1, "the fixtures of an earlier version are never rewritten");
    std::env::set_current_dir(version_1("")).unwrap();
    let data = Path::new("counts.csv");
    fit(&BayesianPca::new().chains(2).draws(10), data).save(Path::new("v1-pca"), true).unwrap();
    fit(&Factorization::new().chains(2).draws(10), data).save(Path::new("v1-factorize"), true).unwrap();
}

#[test]
fn saved_version_1_fits_open_and_predict() {
    if std::env::var_os("STICKBREAK_REWRITE_FIXTURES").is_some() {
        rewrite_fixtures();
    }
    let scratch = Scratch::new();
    // In the data, b is about twice a, and c falls as they rise.
    let rows = scratch.file("new.csv", "c,d,e,f,a,b\n20,160,25,120,100,\n200,16,250,12,10,\n");
    for (name, question) in [("v1-pca", Question::Variation), ("v1-factorize", Question::CountTable)] {
        let saved = SavedFit::load(version_1(name)).unwrap();
        assert_eq!(saved.fit().question(), question);
        assert!(saved.features().names().eq(["a", "b", "c", "d", "e", "f"]));
        assert_eq!(saved.fit().draws().values().dim().0, 2);

        let out = scratch.path("out.csv");
        saved.open(&rows, &ReadOptions::default()).unwrap().impute(&out, None).unwrap();
        let filled = read(&out).table.values;
        assert!((150.0..250.0).contains(&filled[[0, 5]]) && filled[[1, 5]] < 50.0, "{name}: {filled}");
        saved.simulate(&out, 7, 1, &Control::default()).unwrap();
        assert_eq!(read(&out).table.values.dim(), (7, 6));
    }
}

#[test]
fn a_fit_reloads_as_it_was() {
    let scratch = Scratch::new();
    let fitted = fit(&BayesianPca::new().chains(2).draws(20), &version_1("counts.csv"));
    // Unlike equality, the debugging text finds NaN the same as NaN. Saving scores the rows, which fills a cache.
    let before = format!("{:?}", fitted.saved());
    fitted.save(&scratch.path("fit"), false).unwrap();
    assert_eq!(format!("{:?}", SavedFit::load(scratch.path("fit")).unwrap()), before);
}

#[test]
fn a_newer_or_damaged_fit_gets_a_clear_error() {
    let scratch = Scratch::new();
    let summary = fs::read_to_string(version_1("v1-pca/summary.json")).unwrap();
    let state = fs::read(version_1("v1-pca/fit.bin")).unwrap();
    let load = |summary: &str, state: &[u8]| {
        scratch.file("fit/summary.json", summary);
        scratch.file("fit/fit.bin", state);
        SavedFit::load(scratch.path("fit"))
    };
    let changed = |offset: usize| {
        let mut state = state.clone();
        state[offset] ^= 2;
        state
    };
    load(&summary, &state).unwrap();
    assert_fails(
        load(&summary.replace("\"format_version\": 1", "\"format_version\": 2"), &state),
        &["version 2", "newer"],
    );
    assert_fails(load(&summary, &changed(16)), &["version 3", "newer"]);
    for state in [&changed(state.len() / 2), &state[..state.len() - 1], &state[..18], &[]] {
        assert_fails(load(&summary, state), &["damaged", "fit.bin"]);
    }
    assert_fails(load(&summary[..100], &state), &["damaged", "summary.json"]);
    assert_fails(SavedFit::load(fixture("images")), &["not a saved fit"]);
}
