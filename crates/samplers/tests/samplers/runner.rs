use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use rand::RngExt;
use stickbreak_samplers::{ChainRng, Chains, Control, Kernel, Outcome, Phase, Rounds, Verdict};

use crate::on_threads;

/// Counts its steps, and cancels the run at a chosen one.
#[derive(Default)]
struct Counter {
    steps: usize,
    cancel_at: Option<(usize, Control)>,
}

impl Kernel for Counter {
    type Draw = (usize, u64);

    fn step(&mut self, _: Phase, _: &mut ChainRng) {
        self.steps += 1;
        if let Some((_, control)) = self.cancel_at.as_ref().filter(|(step, _)| *step == self.steps) {
            control.cancel();
        }
    }

    fn draw(&mut self, rng: &mut ChainRng) -> Self::Draw {
        (self.steps, rng.random())
    }
}

fn counters(count: usize, control: &Control) -> Chains<Counter> {
    Chains::new(count, 7, control, |_, _| Ok::<_, Infallible>(Counter::default())).unwrap()
}

fn kept_steps(chains: &Chains<Counter>) -> Vec<usize> {
    chains.draws().next().unwrap().iter().map(|draw| draw.0).collect()
}

#[test]
fn draws_differ_by_chain_and_not_by_thread_count() {
    let run = || {
        let mut chains = counters(5, &Control::default());
        chains.sample(100).unwrap();
        chains.finish().into_iter().map(|(_, draws)| draws).collect::<Vec<_>>()
    };
    let draws = on_threads(1, run);
    assert_eq!(draws, on_threads(3, run));
    assert_ne!(draws[0], draws[1]);
}

#[test]
fn the_first_chains_error_is_returned() {
    let build = |chain, _: &mut ChainRng| if chain < 2 { Ok(Counter::default()) } else { Err(chain) };
    assert_eq!(Chains::new(6, 1, &Control::default(), build).err(), Some(2));
}

#[test]
fn thinning_keeps_draws_evenly_spaced() {
    let mut chains = counters(2, &Control::default());
    chains.warm_up(10).unwrap();
    chains.sample(7).unwrap();
    chains.thin(3);
    chains.sample(7).unwrap();
    assert_eq!(kept_steps(&chains), [11, 14, 17, 20, 23]);
}

#[test]
fn rounds_follow_the_verdict_within_the_budget() {
    let mut verdicts = [Verdict::Continue, Verdict::NeedsDraws(1), Verdict::NeedsDraws(40)].into_iter();
    let mut seen = Vec::new();
    let mut chains = counters(2, &Control::default());
    let outcome = chains.sample_until(Rounds { first: 100, budget: 500 }, |chains| {
        seen.push(chains.draws_per_chain());
        verdicts.next().unwrap_or(Verdict::NeedsDraws(usize::MAX))
    });
    assert_eq!((outcome, seen), (Outcome::OutOfBudget, vec![100, 150, 165, 205, 410, 500]));
    assert_eq!(chains.sample_until(Rounds { first: 1, budget: 9 }, |_| Verdict::Converged), Outcome::Converged);
}

#[test]
fn cancelling_keeps_the_finished_draws() {
    let control = Control::default();
    let mut chains = counters(1, &control);
    chains.update(|_, kernel, _| kernel.cancel_at = Some((3, control.clone())));
    assert_eq!(chains.sample_until(Rounds { first: 100, budget: 500 }, |_| Verdict::Continue), Outcome::Cancelled);
    assert_eq!(kept_steps(&chains), [1, 2, 3]);
}

#[test]
fn progress_adds_up_over_rounds() {
    let finished = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&finished);
    let control = Control::default().on_progress(move |progress| {
        if progress.chain == 1 && progress.done == progress.total {
            log.lock().unwrap().push(format!("{} {}", progress.stage, progress.done));
        }
    });
    let mut chains = counters(2, &control);
    chains.warm_up(5).and_then(|()| chains.warm_up(5)).and_then(|()| chains.sample(3)).unwrap();
    assert_eq!(*finished.lock().unwrap(), ["warm-up 5", "warm-up 10", "sampling 3"]);
}
