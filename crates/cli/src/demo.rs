//! PCA of a table and of a stack of images that are built into the program.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Map, Value};
use stickbreak_io::ReadOptions;
use stickbreak_zoo::BayesianPca;

use crate::args::DemoArgs;
use crate::fit::{self, Job};
use crate::{Context, Status, report};

const USUAL_FOLDER: &str = "stickbreak-demo";

struct Example {
    file: &'static str,
    contents: &'static [u8],
    credit: &'static str,
    shape: Option<[usize; 2]>,
    /// The folder of its fit.
    fit: &'static str,
}

const EXAMPLES: [Example; 2] = [
    Example {
        file: "wines.csv",
        contents: include_bytes!("../data/wines.csv"),
        credit: "13 chemical measurements of 178 wines, by S. Aeberhard and M. Forina (1992)",
        shape: None,
        fit: "wines",
    },
    Example {
        file: "digits.parquet",
        contents: include_bytes!("../data/digits.parquet"),
        credit: "1797 handwritten digits of 8 x 8 counts, by E. Alpaydin and C. Kaynak (1998)",
        shape: Some([8, 8]),
        fit: "pca",
    },
];

impl Example {
    /// Puts the data in the folder, unless a file of that name holds something else.
    fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(self.file);
        match fs::read(&path) {
            Ok(earlier) => {
                ensure!(earlier == self.contents, "{}: it holds other data. Choose another --out", path.display())
            }
            Err(_) => fs::create_dir_all(folder)
                .and_then(|()| fs::write(&path, self.contents))
                .context(path.display().to_string())?,
        }
        Ok(())
    }
}

pub(crate) fn run(DemoArgs { out, seed }: &DemoArgs, context: &Context) -> Result<Status> {
    let folder = out.as_deref().unwrap_or(Path::new(USUAL_FOLDER));
    EXAMPLES.iter().try_for_each(|example| example.write(folder))?;
    let (mut status, mut summaries, mut pages) = (Status::Done, Map::new(), String::new());
    for Example { file, credit, shape, fit, .. } in EXAMPLES {
        let (input, to) = (folder.join(file), folder.join(fit));
        let mut arguments = vec!["pca".to_owned(), input.display().to_string()];
        arguments.extend(shape.into_iter().flat_map(|[height, width]| ["--shape".into(), format!("{height}x{width}")]));
        arguments.extend(["--seed".into(), seed.to_string(), "--out".into(), to.display().to_string()]);
        context.console.note(format_args!(
            "\nThe data are {credit}, from the UCI Machine Learning Repository, under CC BY 4.0.\n$ stickbreak {}",
            arguments.join(" ")
        ));
        let options = ReadOptions { shape, ..ReadOptions::default() };
        let job = Job { input: &input, options, out: &to, replace: context.force || out.is_none(), arguments };
        status = status.max(fit::run(BayesianPca::new().seed(*seed), job, context)?.0);
        if status == Status::Interrupted {
            return Ok(status);
        }
        summaries.insert(fit.into(), serde_json::from_str(&fit::saved_summary(&to)?)?);
        pages += &format!("\n  {}", to.join(report::PAGE).display());
    }
    context.console.result(format_args!("\nOpen the reports in a browser:{pages}"), &Value::Object(summaries))?;
    Ok(status)
}
