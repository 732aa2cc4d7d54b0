//! Saved fits: they reload, old ones stay readable, and damage is noticed.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use stickbreak_io::{Data, FileModel, FittedFile, Output, ReadOptions, SavedFit};
use stickbreak_zoo::{BayesianPca, Control, Factorization, Fit, Question};

use crate::support::*;

/// Processors differ in how they round sums and exponentials.
const ROUNDING: f64 = 1e-6;
/// Under the robust models a rounding can change which cells are drawn as strays, and all the draws after it.
const MONTE_CARLO: f64 = 0.1;

fn stored(name: &str) -> PathBuf {
    fixture("../fits").join(name)
}

fn fit(model: &impl FileModel, input: &Path) -> FittedFile {
    FittedFile::new(model, input, &ReadOptions::default(), |_| {}).unwrap()
}

/// Asserts that a table has every column of the one that the fit's own release wrote, with the same cells.
#[track_caller]
fn assert_as_before(written: &Path, expected: &str, tolerance: f64) {
    let as_lines = |path: &Path| fs::read_to_string(path).unwrap().lines().map(String::from).collect::<Vec<_>>();
    let (written, before) = (as_lines(written), as_lines(&fixture("../fits").join(expected)));
    assert_eq!(written.len(), before.len(), "{expected}");
    for (now, then) in written.iter().zip(&before) {
        assert!(now.split(',').count() >= then.split(',').count(), "{expected}: {now}");
        for (now, then) in now.split(',').zip(then.split(',')) {
            let is_close = |(now, then): (f64, f64)| (now - then).abs() < tolerance * then.abs().max(1.0);
            let numbers = now.parse().ok().zip(then.parse().ok());
            assert!(numbers.map_or(now == then, is_close), "{expected}: {now} was {then}");
        }
    }
}

/// Opens a fit, and asserts that it has all that its own summary says.
fn open_whole(name: &str) -> SavedFit {
    let folder = stored(name);
    let saved = SavedFit::load(&folder).unwrap();
    let fit = saved.fit();
    let summary: Value = serde_json::from_slice(&fs::read(folder.join("summary.json")).unwrap()).unwrap();
    let means: Vec<f64> = fit.quantities().iter().map(|quantity| quantity.mean).collect();
    let listed = summary["quantities"].as_array().unwrap().iter().map(|quantity| quantity["mean"].as_f64());
    assert!(listed.flatten().eq(means), "{name}");
    assert_eq!(summary["dimension"]["probabilities"], json!(fit.dimension().probabilities), "{name}");
    assert_eq!((&summary["warnings"], &summary["notes"]), (&json!(fit.warnings()), &json!(fit.notes())));
    assert_eq!(summary["run"]["draws"], fit.draws().draws_per_chain());
    assert_eq!(summary["predictive_check"], json!(fit.check().unwrap().statistics));
    assert_eq!(fit.sampler_statistics().is_some(), summary["method"] == "nuts");
    assert_eq!(fit.run().approximation.is_some(), summary["method"] == "advi");
    let alone = Fit::from_bytes(&fs::read(folder.join("fit.bin")).unwrap()).unwrap();
    assert_eq!(alone.to_bytes(), fit.to_bytes());
    saved
}

#[test]
fn version_1_fits_open_whole_and_predict_as_they_did() {
    let scratch = Scratch::new();
    let out = scratch.path("out.csv");
    for name in ["pca", "factorize", "nuts", "advi", "basic", "long", "stack"] {
        let saved = open_whole(&format!("v1-{name}"));
        let fit = saved.fit();
        assert!(fit.is_whitened() && fit.dimension().major.estimate >= fit.dimension().estimate.min(1));
        let rows = match name {
            "long" => "long.csv",
            "stack" => "stack-gaps.npy",
            _ => "counts-gaps.csv",
        };
        let rows = saved.open(stored(rows), &ReadOptions::default()).unwrap();
        rows.impute(&out, None).unwrap();
        assert_as_before(&out, &format!("v1-predictions/{name}-imputed.csv"), ROUNDING);
        if fit.question() != Question::MeanImage {
            rows.project(&out).unwrap();
            assert_as_before(&out, &format!("v1-predictions/{name}-scores.csv"), ROUNDING);
            saved.simulate(&out, 7, 1, &Control::default()).unwrap();
            assert_eq!(read(&out).table.values.dim(), (7, 6));
        }
    }
}

#[test]
fn version_2_fits_open_whole_and_impute_as_they_did() {
    let scratch = Scratch::new();
    let out = scratch.path("out.csv");
    for name in ["pca", "factorize"] {
        let saved = open_whole(&format!("v2-{name}"));
        assert!(!saved.fit().is_whitened());
        saved.open(stored("counts-gaps.csv"), &ReadOptions::default()).unwrap().impute(&out, None).unwrap();
        assert_as_before(&out, &format!("v2-predictions/{name}-imputed.csv"), MONTE_CARLO);
    }
}

#[test]
fn a_fit_reloads_as_it_was() {
    let scratch = Scratch::new();
    let fitted = fit(&BayesianPca::new().chains(2).draws(20), &stored("counts.csv"));
    // Unlike equality, the debugging text finds NaN the same as NaN. Saving scores the rows, which fills a cache.
    let before = format!("{:?}", fitted.saved());
    fitted.save(&scratch.path("fit"), false).unwrap();
    assert_eq!(format!("{:?}", SavedFit::load(scratch.path("fit")).unwrap()), before);
}

#[test]
fn batches_in_memory_are_fitted_as_their_file_is_and_labels_keep_their_types() {
    let (path, plain, memory) = (fixture("pandas-meanings.parquet"), ReadOptions::default(), Output::memory());
    let reader = ::parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(fs::File::open(&path).unwrap(), 4);
    let batches: Vec<_> = reader.unwrap().map(Result::unwrap).collect();
    let model = BayesianPca::new().chains(2).draws(20);
    let held = FittedFile::new(&model, Data::batches("frame", batches.clone()), &plain, |_| {}).unwrap();
    assert_eq!(held.saved().fit().draws().values(), fit(&model, &path).saved().fit().draws().values());

    let rows = held.saved().open(Data::batches("frame", batches.clone()), &plain).unwrap();
    rows.project(&memory).unwrap();
    let scores = memory.take_batches().remove(0).slice(0, 4);
    assert_eq!(scores.columns()[..4], batches[0].columns()[3..]);
    assert_eq!(scores.schema().field(1).metadata(), batches[0].schema().field(4).metadata());
    assert_eq!(rows.impute(&memory, None).unwrap().1, 1);
    assert!(memory.take_batches().iter().all(|batch| batch.column(1).null_count() == 0));
}

#[test]
fn an_input_that_changes_during_the_fit_gets_no_scores_under_wrong_labels() {
    let scratch = Scratch::new();
    let lines = fs::read_to_string(stored("counts.csv")).unwrap();
    let path = scratch.file("counts.csv", &lines);
    let resort = |_: &_| {
        let (header, body) = lines.split_once('\n').unwrap();
        fs::write(&path, body.lines().rev().fold(header.to_owned(), |file, line| file + "\n" + line)).unwrap();
    };
    let fitted = FittedFile::new(&Factorization::new().chains(2).draws(10), &path, &ReadOptions::default(), resort);
    assert_fails(fitted.unwrap().save(&scratch.path("fit"), false), &["changed", "without scores"]);
    assert!(SavedFit::load(scratch.path("fit")).is_ok() && !scratch.path("fit/scores.parquet").exists());
}

#[test]
fn a_newer_or_damaged_fit_gets_a_clear_error() {
    let scratch = Scratch::new();
    let summary = fs::read_to_string(stored("v1-pca/summary.json")).unwrap();
    let state = fs::read(stored("v1-pca/fit.bin")).unwrap();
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
        load(&summary.replace("\"format_version\": 1", "\"format_version\": 3"), &state),
        &["version 3", "newer"],
    );
    assert_fails(load(&summary, &changed(16)), &["version 3", "newer"]);
    for state in [&changed(state.len() / 2), &state[..state.len() - 1], &state[..18], &[]] {
        assert_fails(load(&summary, state), &["damaged", "fit.bin"]);
    }
    assert_fails(load(&summary[..100], &state), &["damaged", "summary.json"]);
    assert_fails(SavedFit::load(fixture("images")), &["not a saved fit"]);
}
