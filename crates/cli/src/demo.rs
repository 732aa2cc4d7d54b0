//! Both models on the handwritten digits that are built into the program.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use stickbreak_io::ReadOptions;
use stickbreak_zoo::{BayesianPca, Factorization};

use crate::args::DemoArgs;
use crate::fit::{self, Job};
use crate::{Context, Status, console, report};

const DIGITS: &[u8] = include_bytes!("../data/digits.parquet");
const CREDIT: &str = "The data are 1797 handwritten digits of 8 x 8 counts, by E. Alpaydin and C. Kaynak (1998), \
                      from the UCI Machine Learning Repository, under CC BY 4.0.";
const USUAL_FOLDER: &str = "stickbreak-demo";

pub(crate) fn run(DemoArgs { out, seed }: &DemoArgs, context: &Context) -> Result<Status> {
    let folder = out.as_deref().unwrap_or(Path::new(USUAL_FOLDER));
    let digits = folder.join("digits.parquet");
    match fs::read(&digits) {
        Ok(earlier) => ensure!(earlier == DIGITS, "{}: it holds other data. Choose another --out", digits.display()),
        Err(_) => fs::create_dir_all(folder)
            .and_then(|()| fs::write(&digits, DIGITS))
            .context(digits.display().to_string())?,
    }
    context.console.note(CREDIT);

    let [factorize, pca] = ["factorize", "pca"].map(|command| folder.join(command));
    let job = |command: &str, to| {
        context.console.note(format_args!(
            "\n$ stickbreak {command} {} --shape 8x8 --out {}",
            digits.display(),
            Path::display(to)
        ));
        let options = ReadOptions { shape: Some([8, 8]), ..ReadOptions::default() };
        let [input, folder, seed] = [digits.display().to_string(), Path::display(to).to_string(), seed.to_string()];
        let arguments = [command, &input, "--shape", "8x8", "--seed", &seed, "--out", &folder].map(String::from).into();
        Job { input: &digits, options, out: to, replace: context.force || out.is_none(), arguments }
    };
    let (status, _) = fit::run(Factorization::new().seed(*seed), job("factorize", &factorize), context)?;
    if status == Status::Interrupted {
        return Ok(status);
    }
    let status = status.max(fit::run(BayesianPca::new().seed(*seed), job("pca", &pca), context)?.0);

    if context.console.json {
        let summary = |folder| Ok::<Value, anyhow::Error>(serde_json::from_str(&fit::saved_summary(folder)?)?);
        console::print(format_args!("{:#}", json!({"factorize": summary(&factorize)?, "pca": summary(&pca)?})))?;
    } else {
        let [factorize, pca] = [&factorize, &pca].map(|folder| folder.join(report::PAGE));
        console::print(format_args!(
            "\nOpen the reports in a browser:\n  {}\n  {}",
            factorize.display(),
            pca.display()
        ))?;
    }
    Ok(status)
}
