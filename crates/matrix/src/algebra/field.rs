//! Arithmetic in a finite field of at most 256 elements.

use itertools::Itertools;

pub(super) struct Field {
    pub order: usize,
    sums: Box<[[u8; 256]; 256]>,
    products: Box<[[u8; 256]; 256]>,
    negatives: [u8; 256],
    inverses: [u8; 256],
}

fn prime_of(order: usize) -> Option<usize> {
    let prime = (2..=order).find(|divisor| order.is_multiple_of(*divisor))?;
    (prime.pow(order.ilog(prime)) == order).then_some(prime)
}

/// The size of the smallest field with at least this many elements.
pub(super) fn order_for(values: usize) -> Option<usize> {
    (values..=256).find(|&order| prime_of(order).is_some())
}

impl Field {
    /// An element is a polynomial, with its coefficients as digits.
    pub fn new(order: usize) -> Self {
        let prime = prime_of(order).expect("the order is a power of a prime");
        let places = (0..order.ilog(prime))
            .map(|digit| prime.pow(digit))
            .collect_vec();
        let add = |a: usize, b: usize| {
            places
                .iter()
                .map(|place| (a / place + b / place) % prime * place)
                .sum::<usize>()
        };
        // The powers of x, if x to the degree of the field is `rest`. Some `rest` makes them all the elements but 0.
        let powers = |rest: usize| {
            let times_x = |&a: &usize| {
                Some((0..a * prime / order).fold(a * prime % order, |sum, _| add(sum, rest)))
            };
            std::iter::successors(Some(1), times_x)
                .take(order - 1)
                .collect_vec()
        };
        let is_whole = |powers: &Vec<usize>| !powers.contains(&0) && powers.iter().all_unique();
        let powers = (1..order)
            .map(powers)
            .find(is_whole)
            .expect("every field has a primitive polynomial");
        let table = || Box::new([[0; 256]; 256]);
        let mut field = Self {
            order,
            sums: table(),
            products: table(),
            negatives: [0; 256],
            inverses: [0; 256],
        };
        for (a, b) in (0..order).cartesian_product(0..order) {
            field.sums[a][b] = add(a, b) as u8;
            if field.sums[a][b] == 0 {
                field.negatives[a] = b as u8;
            }
        }
        for (i, j) in (0..order - 1).cartesian_product(0..order - 1) {
            field.products[powers[i]][powers[j]] = powers[(i + j) % (order - 1)] as u8;
            if (i + j) % (order - 1) == 0 {
                field.inverses[powers[i]] = powers[j] as u8;
            }
        }
        field
    }

    #[inline]
    pub fn times(&self, a: u8, b: u8) -> u8 {
        self.products[usize::from(a)][usize::from(b)]
    }

    /// `sum + a * b`.
    #[inline]
    pub fn add_product(&self, sum: u8, a: u8, b: u8) -> u8 {
        self.sums[usize::from(sum)][usize::from(self.times(a, b))]
    }

    #[inline]
    pub fn over(&self, a: u8, b: u8) -> u8 {
        self.times(a, self.inverses[usize::from(b)])
    }

    #[inline]
    pub fn negative(&self, a: u8) -> u8 {
        self.negatives[usize::from(a)]
    }
}
