//! Where the values of a reshaped or transposed array are stored.

/// One digit of a row-major index: it counts to `size`, and each count moves `stride` stored values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Factor {
    pub size: usize,
    pub stride: usize,
}

/// A map from an array's row-major order to its stored order. A reshape leaves it as it is and a
/// transpose reorders it, so that neither has to move data.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Layout {
    /// Outermost first. None has size 1, and no two neighbours could be one.
    factors: Vec<Factor>,
}

impl Layout {
    fn new(factors: impl IntoIterator<Item = Factor>) -> Self {
        let mut merged: Vec<Factor> = Vec::new();
        for factor in factors.into_iter().filter(|factor| factor.size != 1) {
            match merged.last_mut() {
                Some(outer) if outer.stride == factor.size * factor.stride => {
                    *outer = Factor { size: outer.size * factor.size, stride: factor.stride }
                }
                _ => merged.push(factor),
            }
        }
        Self { factors: merged }
    }

    pub fn contiguous(values: usize) -> Self {
        Self::new([Factor { size: values, stride: 1 }])
    }

    /// A row-major array of `dims`, seen with its axes in `order`.
    pub fn seen_in(dims: &[usize], order: &[usize]) -> Self {
        Self::new(
            order.iter().map(|&axis| Factor { size: dims[axis], stride: dims[axis + 1..].iter().product() }),
        )
    }

    /// An array of `dims` that is stored with its axes in `order`.
    pub fn stored_in(dims: &[usize], order: &[usize]) -> Self {
        Self::seen_in(&permuted(dims, order), &inverse(order))
    }

    /// A row-major array of `own` dims, repeated to fill `dims` as NumPy broadcasts it. It can only gather.
    pub fn broadcast(own: &[usize], dims: &[usize]) -> Self {
        let own = [&vec![1; dims.len() - own.len()], own].concat();
        let stride = |axis: usize| if own[axis] == 1 { 0 } else { own[axis + 1..].iter().product() };
        Self::new(dims.iter().enumerate().map(|(axis, &size)| Factor { size, stride: stride(axis) }))
    }

    /// A row-major array of `dims` at position 0 of `axis`. It can only gather.
    pub fn without(dims: &[usize], axis: usize) -> Self {
        Self::seen_in(dims, &Vec::from_iter((0..dims.len()).filter(|&other| other != axis)))
    }

    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    pub fn is_contiguous(&self) -> bool {
        matches!(self.factors[..], [] | [Factor { stride: 1, .. }])
    }

    /// The layout after a transpose of an array of `dims`; none where an axis ends inside a factor
    /// that it does not divide.
    pub fn transposed(&self, dims: &[usize], order: &[usize]) -> Option<Self> {
        let mut remaining = self.factors.clone();
        let mut axes = vec![Vec::new(); dims.len()];
        for (factors, mut size) in axes.iter_mut().zip(dims.iter().copied()).rev() {
            while size > 1 {
                let inner = remaining.pop()?;
                let taken = size.min(inner.size);
                if !size.max(inner.size).is_multiple_of(taken) {
                    return None;
                }
                factors.insert(0, Factor { size: taken, ..inner });
                if taken < inner.size {
                    remaining.push(Factor { size: inner.size / taken, stride: inner.stride * taken });
                }
                size /= taken;
            }
        }
        Some(Self::new(order.iter().flat_map(|&axis| axes[axis].clone())))
    }

    /// The order that the axes of an array of `dims` are stored in, if each is stored whole.
    pub fn stored_order(&self, dims: &[usize]) -> Option<Vec<usize>> {
        let stride = |axis: usize| {
            let last: Vec<_> = (0..dims.len()).filter(|&other| other != axis).chain([axis]).collect();
            let innermost = self.transposed(dims, &last).and_then(|layout| layout.factors.last().copied());
            innermost.filter(|_| dims[axis] > 1).map_or(usize::MAX, |factor| factor.stride)
        };
        let mut order = in_order(dims.len());
        order.sort_by_cached_key(|&axis| std::cmp::Reverse(stride(axis)));
        (Self::stored_in(dims, &order) == *self).then_some(order)
    }

    /// Visits the stored offset of each value, in row-major order.
    fn each_offset(factors: &[Factor], base: usize, visit: &mut impl FnMut(usize)) {
        match factors {
            [] => visit(base),
            [only] => (0..only.size).for_each(|i| visit(base + i * only.stride)),
            [outer, inner @ ..] => {
                (0..outer.size).for_each(|i| Self::each_offset(inner, base + i * outer.stride, visit))
            }
        }
    }

    /// Stored values, put in row-major order.
    pub fn gather<T: Copy>(&self, stored: &[T]) -> Vec<T> {
        if self.is_contiguous() || stored.is_empty() {
            return stored.to_vec();
        }
        let mut values = Vec::with_capacity(stored.len());
        Self::each_offset(&self.factors, 0, &mut |offset| values.push(stored[offset]));
        values
    }

    /// Row-major values, put in stored order.
    pub fn scatter<T: Copy>(&self, values: &[T]) -> Vec<T> {
        let (mut stored, mut next) = (values.to_vec(), 0);
        Self::each_offset(&self.factors, 0, &mut |offset| {
            stored[offset] = values[next];
            next += 1;
        });
        stored
    }
}

pub fn permuted<T: Copy>(items: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&index| items[index]).collect()
}

pub fn inverse(order: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &axis)| inverse[axis] = position);
    inverse
}

pub fn in_order(rank: usize) -> Vec<usize> {
    (0..rank).collect()
}

/// The order that moves axis 1 to the end, as from NCHW to NHWC.
pub fn channels_last(rank: usize) -> Vec<usize> {
    let mut order = in_order(rank);
    if rank > 2 {
        order[1..].rotate_left(1);
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transpose_and_its_inverse_cancel() {
        let there = Layout::seen_in(&[2, 3, 4], &[2, 0, 1]);
        assert_eq!(there.gather(&in_order(24))[..7], [0, 4, 8, 12, 16, 20, 1]);
        assert_eq!(there.scatter(&there.gather(&in_order(24))), in_order(24));
        assert_eq!(there.transposed(&[4, 2, 3], &[1, 2, 0]), Some(Layout::contiguous(24)));
    }

    #[test]
    fn a_reshape_across_factors_cannot_be_transposed_in_place() {
        assert_eq!(Layout::seen_in(&[2, 3], &[1, 0]).transposed(&[2, 3], &[1, 0]), None);
    }
}
