//! Puts things after those that they need.

/// One place in the order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placed {
    /// The number of the thing.
    pub number: usize,
    /// The one that pulled it forward, if it did not come in its own turn.
    pub needed_by: Option<usize>,
}

enum Step {
    Enter(Placed),
    Leave(Placed),
}

/// The numbers in `wanted` and all that they need, each after its needs and otherwise in the order
/// given. All are below `count`.
///
/// This is a depth-first search, which cuts a circle where it comes upon it. It keeps its own stack,
/// since a chain may be too long for recursion.
pub fn needed_first(
    count: usize,
    wanted: impl DoubleEndedIterator<Item = usize>,
    needs_of: impl Fn(usize) -> Vec<usize>,
) -> Vec<Placed> {
    let mut steps = Vec::new();
    for number in wanted.rev() {
        let needed_by = None;
        steps.push(Step::Enter(Placed { number, needed_by }));
    }

    let mut order = Vec::new();
    let mut is_entered = vec![false; count];
    while let Some(step) = steps.pop() {
        match step {
            Step::Leave(placed) => order.push(placed),
            Step::Enter(placed) if is_entered[placed.number] => {}
            Step::Enter(placed) => {
                is_entered[placed.number] = true;
                steps.push(Step::Leave(placed));
                for number in needs_of(placed.number).into_iter().rev() {
                    let needed_by = Some(placed.number);
                    steps.push(Step::Enter(Placed { number, needed_by }));
                }
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn needs_come_first_and_a_circle_is_cut() {
        let needs = [vec![3, 1], vec![0], vec![], vec![], vec![]];
        let order = needed_first(5, [2, 0, 1].into_iter(), |number| needs[number].clone());
        let order = order.iter().map(|placed| (placed.number, placed.needed_by));
        assert!(order.eq([(2, None), (3, Some(0)), (1, Some(0)), (0, None)]));
    }
}
