//! Tree doubling with multinomial sampling (Betancourt 2017, appendix A), over any reversible trajectory.

use rand::RngExt;

use crate::ChainRng;

/// Which way in time a trajectory grows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// A sequence of points that extends both ways from a starting point.
pub(super) trait Trajectory {
    /// A handle, valid until it is released.
    type Point: Copy + PartialEq;

    /// The neighbour of `from` and its log weight relative to the starting point. A step that fails must fail from
    /// the other side too.
    fn step(&mut self, from: Self::Point, direction: Direction) -> Result<(Self::Point, f64), Stop>;

    /// Whether the stretch between two points has begun to turn back.
    fn turns(&self, earlier: Self::Point, later: Self::Point) -> bool;

    /// Says that the tree will not use `point` again.
    fn release(&mut self, point: Self::Point);
}

/// The tree's only source of randomness, so that a test can enumerate every outcome.
pub(super) trait Coin {
    /// True with the given probability, which may exceed 1.
    fn flip(&mut self, probability: f64) -> bool;
}

impl Coin for ChainRng {
    #[inline]
    fn flip(&mut self, probability: f64) -> bool {
        self.random::<f64>() < probability
    }
}

/// Why a tree stopped growing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    Turned,
    Diverged,
    /// A step was accurate, but the step back would have led elsewhere.
    Irreversible,
    MaxDepth,
}

pub(super) struct Transition<P> {
    pub(super) point: P,
    /// The doublings that were kept.
    pub(super) depth: u32,
    pub(super) stop: Stop,
}

/// Consecutive points, with one of them chosen. Their total weight is `sum * exp(log_unit)`.
#[derive(Clone, Copy)]
struct Tree<P> {
    earliest: P,
    latest: P,
    chosen: P,
    log_unit: f64,
    sum: f64,
}

impl<P: Copy + PartialEq> Tree<P> {
    fn leaf(point: P, log_weight: f64) -> Self {
        Self { earliest: point, latest: point, chosen: point, log_unit: log_weight, sum: 1.0 }
    }

    fn edge(&self, direction: Direction) -> P {
        if direction == Direction::Forward { self.latest } else { self.earliest }
    }

    /// Joins `extension` on, and says whether the whole turns. `switch` gives the probability of taking the
    /// extension's choice from the weights of the old and the new part.
    fn absorb<T: Trajectory<Point = P>>(
        &mut self,
        extension: Self,
        direction: Direction,
        trajectory: &mut T,
        coin: &mut impl Coin,
        switch: impl Fn(f64, f64) -> f64,
    ) -> bool {
        let (before, after) = if direction == Direction::Forward { (*self, extension) } else { (extension, *self) };
        // A trajectory can come full circle between the two ends, which the checks across the seam catch.
        let turns = trajectory.turns(before.earliest, after.latest)
            || (before.earliest != before.latest
                && (trajectory.turns(before.earliest, after.earliest)
                    || trajectory.turns(before.latest, after.latest)));

        let gap = extension.log_unit - self.log_unit;
        let shrink = (-gap.abs()).exp();
        let (old, new) =
            if gap > 0.0 { (self.sum * shrink, extension.sum) } else { (self.sum, extension.sum * shrink) };
        let (chosen, passed_over) =
            if coin.flip(switch(old, new)) { (extension.chosen, self.chosen) } else { (self.chosen, extension.chosen) };
        let log_unit = self.log_unit.max(extension.log_unit);
        *self = Self { earliest: before.earliest, latest: after.latest, chosen, log_unit, sum: old + new };

        let inner = [before.latest, after.earliest, passed_over];
        for (index, point) in inner.into_iter().enumerate() {
            if ![self.earliest, self.latest, chosen].contains(&point) && !inner[..index].contains(&point) {
                trajectory.release(point);
            }
        }
        turns
    }
}

/// Builds the `2^depth` points beyond `from`. A subtree that turns or diverges anywhere is rejected whole.
fn subtree<T: Trajectory>(
    trajectory: &mut T,
    coin: &mut impl Coin,
    from: T::Point,
    direction: Direction,
    depth: u32,
) -> Result<Tree<T::Point>, Stop> {
    if depth == 0 {
        let (point, log_weight) = trajectory.step(from, direction)?;
        return Ok(Tree::leaf(point, log_weight));
    }
    let mut tree = subtree(trajectory, coin, from, direction, depth - 1)?;
    let extension = subtree(trajectory, coin, tree.edge(direction), direction, depth - 1)?;
    let turns = tree.absorb(extension, direction, trajectory, coin, |old, new| new / (old + new));
    if turns { Err(Stop::Turned) } else { Ok(tree) }
}

/// Moves from `start` to a point of its trajectory, in detailed balance with the points' weights.
pub(super) fn transition<T: Trajectory>(
    trajectory: &mut T,
    coin: &mut impl Coin,
    start: T::Point,
    max_depth: u32,
) -> Transition<T::Point> {
    let mut tree = Tree::leaf(start, 0.0);
    for depth in 0..max_depth {
        let direction = if coin.flip(0.5) { Direction::Forward } else { Direction::Backward };
        let extension = match subtree(trajectory, coin, tree.edge(direction), direction, depth) {
            Ok(extension) => extension,
            Err(stop) => return Transition { point: tree.chosen, depth, stop },
        };
        // Favouring the new half carries the draw farther from the start.
        if tree.absorb(extension, direction, trajectory, coin, |old, new| new / old) {
            return Transition { point: tree.chosen, depth: depth + 1, stop: Stop::Turned };
        }
    }
    Transition { point: tree.chosen, depth: max_depth, stop: Stop::MaxDepth }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    /// The integers, with uneven weights, arbitrary turns and walls that no step can enter.
    struct Integers {
        start: i32,
        released: BTreeSet<i32>,
    }

    fn log_weight(point: i32) -> f64 {
        1.5 * f64::from(point * point).sin()
    }

    fn is_wall(point: i32) -> bool {
        point.rem_euclid(23) == 22
    }

    impl Trajectory for Integers {
        type Point = i32;

        fn step(&mut self, from: i32, direction: Direction) -> Result<(i32, f64), Stop> {
            assert!(!self.released.contains(&from));
            let point = if direction == Direction::Forward { from + 1 } else { from - 1 };
            (!is_wall(point)).then(|| (point, log_weight(point) - log_weight(self.start))).ok_or(Stop::Diverged)
        }

        fn turns(&self, earlier: i32, later: i32) -> bool {
            assert!(earlier < later && !self.released.contains(&earlier) && !self.released.contains(&later));
            (earlier * earlier + 3 * later).rem_euclid(13) == 0
        }

        fn release(&mut self, point: i32) {
            assert!(self.released.insert(point));
        }
    }

    /// Replays given outcomes, continues with `false`, and multiplies up their probabilities.
    struct Script {
        outcomes: Vec<bool>,
        used: usize,
        probability: f64,
    }

    impl Coin for Script {
        fn flip(&mut self, probability: f64) -> bool {
            self.used += 1;
            self.outcomes.resize(self.outcomes.len().max(self.used), false);
            let outcome = self.outcomes[self.used - 1];
            self.probability *= if outcome { probability.min(1.0) } else { 1.0 - probability.min(1.0) };
            outcome
        }
    }

    /// Visits every sequence of flips, in the order of a binary counter.
    fn every_transition(start: i32, mut visit: impl FnMut(Transition<i32>, f64)) {
        let mut outcomes = Vec::new();
        loop {
            let mut script = Script { outcomes, used: 0, probability: 1.0 };
            let mut integers = Integers { start, released: BTreeSet::new() };
            let transition = transition(&mut integers, &mut script, start, 3);
            assert!(!integers.released.contains(&transition.point));
            visit(transition, script.probability);
            outcomes = script.outcomes;
            let Some(last) = outcomes.iter().rposition(|outcome| !outcome) else { return };
            outcomes.truncate(last);
            outcomes.push(true);
        }
    }

    #[test]
    fn detailed_balance_holds_exactly() {
        let (mut flow, mut stops) = (BTreeMap::new(), Vec::new());
        for start in (-1..69).filter(|&start| !is_wall(start)) {
            let mut total = 0.0;
            every_transition(start, |transition, probability| {
                *flow.entry((start, transition.point)).or_insert(0.0) += log_weight(start).exp() * probability;
                stops.push(transition.stop);
                total += probability;
            });
            assert!((total - 1.0_f64).abs() < 1e-12);
        }
        for (&(from, to), there) in &flow {
            assert!((there - flow[&(to, from)]).abs() < 1e-12, "between {from} and {to}");
        }
        assert!(flow.iter().any(|((from, to), flow)| to - from == 7 && *flow > 0.0));
        assert!([Stop::Turned, Stop::Diverged, Stop::MaxDepth].iter().all(|stop| stops.contains(stop)));
    }
}
