//! Work on other threads, while the calling thread lets go of the GIL and watches for Ctrl-C.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use stickbreak_zoo::Control;

use crate::error::{Failure, Result};

const TICK: Duration = Duration::from_millis(100);
/// How long interrupted work may take to clear up. After that it is left to end by itself.
const GRACE: Duration = Duration::from_millis(400);

/// How to run one call. It is Python's `_running.Runner`.
#[derive(FromPyObject)]
pub(crate) struct Runner {
    /// Zero is one for each core.
    threads: usize,
    /// Called with the stage, and the steps done and planned over all chains.
    on_progress: Option<Py<PyAny>>,
}

/// The work's link to the call that waits for it.
pub(crate) struct Link {
    pub(crate) control: Control,
    pub(crate) interrupt: Arc<AtomicBool>,
    errands: Sender<Event>,
}

enum Event {
    Errand(Box<dyn FnOnce(Python<'_>) + Send>),
    Done,
}

/// The latest stage, and each chain's steps done and planned in it.
#[derive(Default)]
struct Tally {
    stage: String,
    chains: Vec<[usize; 2]>,
}

impl Link {
    /// Runs something on the calling thread, where Python delivers Ctrl-C and Spark keeps its job settings.
    pub(crate) fn on_caller<T: Send + 'static>(
        &self,
        errand: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = mpsc::channel();
        // If the caller has left, the errand is dropped, and `reply` with it.
        let _ = self.errands.send(Event::Errand(Box::new(move |py| drop(reply.send(errand(py))))));
        Ok(answer.recv().map_err(|_| stickbreak_io::Error::Interrupted)??)
    }
}

impl Runner {
    pub(crate) fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Link) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let tally = Arc::<Mutex<Tally>>::default();
        let control = if self.on_progress.is_some() { Tally::control(tally.clone()) } else { Control::default() };
        let ((errands, mut events), (finish, outcome)) = (mpsc::channel(), mpsc::channel());
        let interrupt = Arc::<AtomicBool>::default();
        let link = Link { control: control.clone(), interrupt: interrupt.clone(), errands };
        pool(self.threads)?.spawn(move || {
            let result = panic::catch_unwind(AssertUnwindSafe(|| work(&link)));
            let _ = finish.send(result.unwrap_or_else(|payload| Err(Failure::panic(&*payload))));
            let _ = link.errands.send(Event::Done);
        });

        if let Err(error) = self.attend(py, &mut events, &tally) {
            control.cancel();
            interrupt.store(true, Ordering::Relaxed);
            drop(events);
            py.detach(move || drop(outcome.recv_timeout(GRACE)));
            return Err(error);
        }
        Ok(outcome.recv().map_err(|reason| Failure::panic(&reason.to_string()))??)
    }

    /// Returns when the work is done, or when Python raises an exception.
    fn attend(&self, py: Python<'_>, events: &mut Receiver<Event>, tally: &Mutex<Tally>) -> PyResult<()> {
        let mut shown = Instant::now();
        loop {
            let events = &mut *events;
            match py.detach(move || events.recv_timeout(TICK)) {
                Ok(Event::Errand(errand)) => errand(py),
                Ok(Event::Done) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => {}
            }
            py.check_signals()?;
            if let Some(on_progress) = self.on_progress.as_ref().filter(|_| shown.elapsed() >= TICK) {
                let totals = tally.lock().unwrap_or_else(PoisonError::into_inner).totals();
                on_progress.call1(py, totals)?;
                shown = Instant::now();
            }
        }
    }
}

impl Tally {
    fn control(tally: Arc<Mutex<Self>>) -> Control {
        Control::default().on_progress(move |progress| {
            let mut tally = tally.lock().unwrap_or_else(PoisonError::into_inner);
            if tally.stage != progress.stage {
                *tally = Self { stage: progress.stage.to_owned(), chains: Vec::new() };
            }
            let chains = tally.chains.len().max(progress.chain + 1);
            tally.chains.resize(chains, [0, progress.total]);
            tally.chains[progress.chain] = [progress.done, progress.total];
        })
    }

    fn totals(&self) -> (String, usize, usize) {
        let sum = |which: usize| self.chains.iter().map(|steps| steps[which]).sum();
        (self.stage.clone(), sum(0), sum(1))
    }
}

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// A pool of this size. A fork copies no threads, so each process has its own, and rayon's global one is never used.
fn pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    type Kept = ((u32, usize), Arc<ThreadPool>);
    // Only a holder of the GIL locks it, so no fork finds it locked.
    static POOLS: Mutex<Vec<Kept>> = Mutex::new(Vec::new());
    let key = (process::id(), threads);
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = pools.iter().find(|(own, _)| *own == key) {
        return Ok(pool.clone());
    }
    quieten_panics();
    let builder = ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| IS_WORKER.set(true));
    let refusal = |reason| PyOSError::new_err(format!("the threads could not start: {reason}. Lower n_jobs"));
    let pool = Arc::new(builder.build().map_err(refusal)?);
    pools.push((key, pool.clone()));
    Ok(pool)
}

/// A worker's panic becomes an exception, so it is not printed too.
fn quieten_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_WORKER.get() {
                usual(panic);
            }
        }));
    });
}
