//! Progress on a terminal: a spinner for steps of unknown length, and a bar for each chain. A long run also
//! gives its answer so far, wherever standard error goes.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use stickbreak_samplers::Progress;
use stickbreak_zoo::{AnswerListener, AnswerSoFar, Control};

use crate::console::{Console, to_stderr};

const MOST_BARS: usize = 12;
const TICK: Duration = Duration::from_millis(120);
/// The first answer comes after this long, and each later one after as long again as the run has taken, up to a limit.
const FIRST_ANSWER: Duration = Duration::from_secs(3);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// Draws nothing unless standard error is a terminal. Dropping it clears the screen of its bars.
pub(crate) struct Meter(Option<Arc<Bars>>);

struct Bars {
    group: MultiProgress,
    spinner: ProgressBar,
    chains: Mutex<Vec<ProgressBar>>,
}

impl Meter {
    pub(crate) fn start(console: Console, step: &'static str) -> Self {
        Self((!console.quiet && io::stderr().is_terminal()).then(|| {
            let group = MultiProgress::new();
            let spinner =
                group.add(ProgressBar::new_spinner().with_style(style("{spinner} {msg} {elapsed}")).with_message(step));
            spinner.enable_steady_tick(TICK);
            Arc::new(Bars { group, spinner, chains: Mutex::default() })
        }))
    }

    /// Names the step that has begun.
    pub(crate) fn step(&self, step: &'static str) {
        if let Some(bars) = &self.0 {
            bars.chains
                .lock()
                .into_iter()
                .for_each(|mut chains| chains.drain(..).for_each(|bar| bar.finish_and_clear()));
            bars.spinner.set_message(step);
        }
    }

    /// Runs something that prints, with the bars out of its way.
    pub(crate) fn suspend(&self, print: impl FnOnce()) {
        match &self.0 {
            Some(bars) => bars.group.suspend(print),
            None => print(),
        }
    }

    /// Prints the answer so far from time to time, unless the console is quiet.
    pub(crate) fn listener(&self, console: Console) -> AnswerListener {
        let (bars, started, due) = (self.0.clone(), Instant::now(), Mutex::new(FIRST_ANSWER));
        AnswerListener::from(move |answer: AnswerSoFar| {
            let elapsed = started.elapsed();
            let Some(mut due) = due.lock().ok().filter(|due| !console.quiet && elapsed >= **due) else { return };
            *due = elapsed + elapsed.min(LONGEST_SILENCE);
            let precision = answer
                .mean_mcse
                .map_or("still warming up".into(), |error| format!("mean {:.1} ± {error:.1}", answer.mean));
            let print = || {
                to_stderr(format_args!(
                    "After {} s: {} detectable so far ({precision}).",
                    elapsed.as_secs(),
                    answer.estimate
                ))
            };
            bars.as_ref().map_or_else(print, |bars| bars.group.suspend(print));
        })
    }

    /// The same control, with its progress shown here.
    pub(crate) fn watch(&self, control: Control) -> Control {
        match self.0.clone() {
            Some(bars) => control.on_progress(move |progress| bars.show(progress)),
            None => control,
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.step("");
        self.0.iter().for_each(|bars| bars.spinner.finish_and_clear());
    }
}

impl Bars {
    fn show(&self, Progress { stage, chain, done, total }: Progress<'_>) {
        let Ok(mut chains) = self.chains.lock() else { return };
        while chains.len() <= chain.min(MOST_BARS - 1) {
            let bar = ProgressBar::no_length().with_style(style("  chain {prefix:>2} {bar:30} {pos:>6}/{len} {msg}"));
            let number = chains.len() + 1;
            chains.push(self.group.add(bar.with_prefix(number.to_string())));
        }
        if let Some(bar) = chains.get(chain) {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(stage.to_owned());
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates above are well formed")
}
