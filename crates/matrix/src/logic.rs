//! Conditions on a row.

/// The number of a value within its parameter.
pub(super) type Cell = u16;
/// A cell that has no value yet.
pub(super) const FREE: Cell = Cell::MAX;

#[derive(Debug, Clone)]
pub(super) enum Expr {
    /// The parameter takes one of the values that are marked.
    In(usize, Vec<bool>),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    AtMostOne(Vec<Expr>),
}

impl std::ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::In(parameter, values) => {
                Self::In(parameter, values.iter().map(|is_in| !is_in).collect())
            }
            other => Self::Not(Box::new(other)),
        }
    }
}

impl Expr {
    pub fn is(parameter: usize, size: usize, value: usize) -> Self {
        Self::In(parameter, (0..size).map(|other| other == value).collect())
    }

    pub fn implies(self, consequence: Self) -> Self {
        Self::Any(vec![!self, consequence])
    }

    /// Whether it holds, or nothing if that depends on free cells.
    pub fn holds(&self, row: &[Cell]) -> Option<bool> {
        self.holds_if(&|parameter, values| values.get(usize::from(row[parameter])).copied())
    }

    /// The same, where `is_in` tells whether a parameter takes one of the marked values.
    pub fn holds_if(&self, is_in: &impl Fn(usize, &[bool]) -> Option<bool>) -> Option<bool> {
        let decided_by = |parts: &[Self], decisive: bool| {
            let mut result = Some(!decisive);
            for part in parts {
                match part.holds_if(is_in) {
                    Some(value) if value == decisive => return Some(decisive),
                    None => result = None,
                    Some(_) => {}
                }
            }
            result
        };
        match self {
            Self::In(parameter, values) => is_in(*parameter, values),
            Self::Not(inner) => inner.holds_if(is_in).map(|holds| !holds),
            Self::All(parts) => decided_by(parts, false),
            Self::Any(parts) => decided_by(parts, true),
            Self::AtMostOne(parts) => {
                let count = |value| {
                    parts
                        .iter()
                        .filter(|part| part.holds_if(is_in) == value)
                        .count()
                };
                let sure = count(Some(true));
                if sure > 1 {
                    Some(false)
                } else {
                    (sure + count(None) <= 1).then_some(true)
                }
            }
        }
    }

    /// The parameters that it names, in order.
    pub fn parameters(&self) -> Vec<usize> {
        let mut found = match self {
            Self::In(parameter, _) => vec![*parameter],
            Self::Not(inner) => inner.parameters(),
            Self::All(parts) | Self::Any(parts) | Self::AtMostOne(parts) => {
                parts.iter().flat_map(Self::parameters).collect()
            }
        };
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The same with each test of a parameter replaced.
    pub fn substituted(&self, replace: &impl Fn(usize, &[bool]) -> Self) -> Self {
        let each = |parts: &[Self]| parts.iter().map(|part| part.substituted(replace)).collect();
        match self {
            Self::In(parameter, values) => replace(*parameter, values),
            Self::Not(inner) => !inner.substituted(replace),
            Self::All(parts) => Self::All(each(parts)),
            Self::Any(parts) => Self::Any(each(parts)),
            Self::AtMostOne(parts) => Self::AtMostOne(each(parts)),
        }
    }
}
