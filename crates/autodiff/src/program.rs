//! The recorded steps, and the loops that run them forwards and backwards.
//!
//! Every value lives at a fixed address in one array, after the values that it was computed from. Its adjoint lives
//! at the same address in a second array.

use std::any::{Any, TypeId};
use std::cmp::Ordering;

use crate::Slot;
use crate::operation::Node;

/// A function that returns its value and its derivative.
pub(crate) type Unary = fn(f64) -> (f64, f64);
/// A function that returns its value and both partial derivatives.
pub(crate) type Binary = fn(f64, f64) -> (f64, f64, f64);

/// One instruction. Its fields are addresses; `Unary` and `Binary` keep their derivatives just after `to`.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Add {
        to: u32,
        a: u32,
        b: u32,
    },
    Subtract {
        to: u32,
        a: u32,
        b: u32,
    },
    Multiply {
        to: u32,
        a: u32,
        b: u32,
    },
    MultiplyAdd {
        to: u32,
        a: u32,
        b: u32,
        c: u32,
    },
    Unary {
        to: u32,
        a: u32,
        function: Unary,
    },
    Binary {
        to: u32,
        a: u32,
        b: u32,
        function: Binary,
    },
    Node {
        index: u32,
    },
    /// A comparison that steered the recording, which holds only while it comes out the same.
    Guard {
        a: u32,
        b: u32,
        outcome: Option<Ordering>,
    },
}

impl Step {
    /// Returns false if this is a guard that no longer holds.
    #[inline(always)]
    fn forward(&self, nodes: &mut [Box<dyn Node>], values: &mut [f64]) -> bool {
        let at = |address: u32| values[address as usize];
        match *self {
            Self::Add { to, a, b } => values[to as usize] = at(a) + at(b),
            Self::Subtract { to, a, b } => values[to as usize] = at(a) - at(b),
            Self::Multiply { to, a, b } => values[to as usize] = at(a) * at(b),
            Self::MultiplyAdd { to, a, b, c } => values[to as usize] = at(a) * at(b) + at(c),
            Self::Unary { to, a, function } => (values[to as usize], values[to as usize + 1]) = function(at(a)),
            Self::Binary { to, a, b, function } => {
                (values[to as usize], values[to as usize + 1], values[to as usize + 2]) = function(at(a), at(b));
            }
            Self::Node { index } => nodes[index as usize].forward(values),
            Self::Guard { a, b, outcome } => return at(a).partial_cmp(&at(b)) == outcome,
        }
        true
    }

    #[inline(always)]
    fn backward(&self, nodes: &mut [Box<dyn Node>], values: &mut [f64], adjoints: &mut [f64]) {
        let at = |address: u32| values[address as usize];
        match *self {
            Self::Add { to, a, b } => pass_on(adjoints, to, [(a, 1.0), (b, 1.0)]),
            Self::Subtract { to, a, b } => pass_on(adjoints, to, [(a, 1.0), (b, -1.0)]),
            Self::Multiply { to, a, b } => pass_on(adjoints, to, [(a, at(b)), (b, at(a))]),
            Self::MultiplyAdd { to, a, b, c } => pass_on(adjoints, to, [(a, at(b)), (b, at(a)), (c, 1.0)]),
            Self::Unary { to, a, .. } => pass_on(adjoints, to, [(a, at(to + 1))]),
            Self::Binary { to, a, b, .. } => pass_on(adjoints, to, [(a, at(to + 1)), (b, at(to + 2))]),
            Self::Node { index } => nodes[index as usize].backward(values, adjoints),
            Self::Guard { .. } => {}
        }
    }
}

#[inline(always)]
fn pass_on<const N: usize>(adjoints: &mut [f64], from: u32, partials: [(u32, f64); N]) {
    let adjoint = adjoints[from as usize];
    for (address, partial) in partials {
        adjoints[address as usize] += adjoint * partial;
    }
}

/// The steps of one recording, in order.
#[derive(Default)]
pub(crate) struct Program {
    steps: Vec<Step>,
    nodes: Vec<Box<dyn Node>>,
    /// Nodes of earlier recordings, one list for each type, kept so that recording again does not allocate.
    spare: Vec<(TypeId, Vec<Box<dyn Node>>)>,
    /// For each address, how many steps that matter read it, up to `MANY`.
    readers: Vec<u8>,
}

const MANY: u8 = 2;

impl Program {
    pub(crate) fn clear(&mut self) {
        self.steps.clear();
        for node in self.nodes.drain(..) {
            let kind = (&*node as &dyn Any).type_id();
            if let Some((_, spare)) = self.spare.iter_mut().find(|(other, _)| *other == kind) {
                spare.push(node);
            }
        }
    }

    /// Runs a step, and keeps it unless its result is `constant`.
    #[inline(always)]
    pub(crate) fn run(&mut self, step: Step, constant: bool, values: &mut [f64]) {
        step.forward(&mut [], values);
        if !constant {
            self.steps.push(step);
        }
    }

    /// Keeps a node that has been run.
    pub(crate) fn push_node<N: Node>(&mut self, node: N) {
        let kind = node.type_id();
        let list = self.spare.iter().position(|(other, _)| *other == kind).unwrap_or_else(|| {
            self.spare.push((kind, Vec::new()));
            self.spare.len() - 1
        });
        let spare = &mut self.spare[list].1;
        let boxed = match spare.pop().and_then(|old| (old as Box<dyn Any>).downcast::<N>().ok()) {
            Some(mut old) => {
                *old = node;
                old
            }
            None => {
                // Room for it to come back, so that `clear` does not allocate either.
                spare.reserve(self.nodes.len() + 1);
                Box::new(node)
            }
        };
        self.steps.push(Step::Node { index: self.nodes.len() as u32 });
        self.nodes.push(boxed);
    }

    /// Drops the steps that the outputs do not depend on, and merges each product into a sum that alone reads it.
    pub(crate) fn optimize(&mut self, values: &[f64], outputs: &[Slot]) {
        let readers = &mut self.readers;
        readers.clear();
        readers.resize(values.len(), 0);
        outputs.iter().for_each(|output| readers[output.range()].fill(MANY));

        let mut first_kept = self.steps.len();
        for index in (0..self.steps.len()).rev() {
            let mut step = self.steps[index];
            if !mark_operands(&step, &self.nodes, values, readers) {
                continue;
            }
            if let Step::Multiply { to: product, a, b } = step
                && let Some(&Step::Add { to, a: left, b: right }) = self.steps.get(first_kept)
                && readers[product as usize] == 1
                && (left == product || right == product)
            {
                step = Step::MultiplyAdd { to, a, b, c: if left == product { right } else { left } };
            } else {
                first_kept -= 1;
            }
            self.steps[first_kept] = step;
        }
        self.steps.drain(..first_kept);
    }

    /// Recomputes every value, unless a guard fails.
    pub(crate) fn forward(&mut self, values: &mut [f64]) -> bool {
        let nodes = self.nodes.as_mut_slice();
        self.steps.iter().all(|step| step.forward(nodes, values))
    }

    pub(crate) fn backward(&mut self, values: &mut [f64], adjoints: &mut [f64]) {
        let (nodes, adjoints) = (self.nodes.as_mut_slice(), &mut adjoints[..values.len()]);
        self.steps.iter().rev().for_each(|step| step.backward(nodes, values, adjoints));
    }
}

/// If a step matters, counts it as a reader of its operands and returns true.
fn mark_operands(step: &Step, nodes: &[Box<dyn Node>], values: &[f64], readers: &mut [u8]) -> bool {
    let (result, operands): (_, &[u32]) = match *step {
        Step::Add { to, a, b }
        | Step::Subtract { to, a, b }
        | Step::Multiply { to, a, b }
        | Step::Binary { to, a, b, .. } => (Some(to), &[a, b]),
        Step::MultiplyAdd { to, a, b, c } => (Some(to), &[a, b, c]),
        Step::Unary { to, a, .. } => (Some(to), &[a]),
        Step::Guard { a, b, .. } => (None, &[a, b]),
        Step::Node { index } => {
            let node = &nodes[index as usize];
            let matters = readers[node.output()].iter().any(|&count| count > 0);
            if matters {
                node.reads(values, &mut |addresses| readers[addresses].fill(MANY));
            }
            return matters;
        }
    };
    let matters = result.is_none_or(|to| readers[to as usize] > 0);
    if matters {
        for &operand in operands {
            readers[operand as usize] = MANY.min(readers[operand as usize] + 1);
        }
    }
    matters
}
