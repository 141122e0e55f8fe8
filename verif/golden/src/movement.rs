//! Operators that only copy values.

use crate::{Image, positions};
use pecring_model::{Axis, Op, Shape};
use std::array::from_fn;

/// `stored` gives the value of any padding its type.
pub fn moved<T: Copy>(op: &Op, inputs: &[Image<T>], output: Shape, stored: fn(i16) -> T) -> Vec<T> {
    let input = inputs[0];
    match op {
        &Op::Pad { before, value } => pad(input, before, stored(value), output),
        &Op::Slice { start, step } => slice(input, start, step, output),
        &Op::Concat(axis) => concat(inputs, axis, output),
        &Op::Interleave(tile) => interleave(inputs, tile, output),
        Op::Resize { rows, columns } => resize(input, rows, columns, output),
        Op::Reshape => input.values.to_vec(),
        &Op::Transpose(order) => transpose(input, order, output),
        _ => unreachable!("{op} is not defined on values of this width"),
    }
}

/// Copies `input` into `values`, which have the shape `output`, with its first value at `corner`.
fn place<T: Copy>(input: Image<T>, corner: [usize; 3], output: Shape, values: &mut [T]) {
    for ([y, x, channel], &value) in positions(input.shape).zip(input.values) {
        values[output.offset(corner[0] + y, corner[1] + x, corner[2] + channel)] = value;
    }
}

fn pad<T: Copy>(input: Image<T>, before: [usize; 3], value: T, output: Shape) -> Vec<T> {
    let mut values = vec![value; output.elements()];
    place(input, before, output, &mut values);
    values
}

fn concat<T: Copy>(inputs: &[Image<T>], axis: Axis, output: Shape) -> Vec<T> {
    let mut values = vec![inputs[0].values[0]; output.elements()];
    let mut corner = [0; 3];
    for &input in inputs {
        place(input, corner, output, &mut values);
        corner[axis as usize] += input.shape.dims()[axis as usize];
    }
    values
}

fn interleave<T: Copy>(inputs: &[Image<T>], [rows, columns]: [usize; 2], output: Shape) -> Vec<T> {
    let read = |[y, x, channel]: [usize; 3]| {
        inputs[y % rows * columns + x % columns].at([y / rows, x / columns, channel])
    };
    positions(output).map(read).collect()
}

fn slice<T: Copy>(input: Image<T>, start: [usize; 3], step: [usize; 3], output: Shape) -> Vec<T> {
    positions(output)
        .map(|position| input.at(from_fn(|axis| start[axis] + position[axis] * step[axis])))
        .collect()
}

fn resize<T: Copy>(input: Image<T>, rows: &[usize], columns: &[usize], output: Shape) -> Vec<T> {
    positions(output).map(|[y, x, channel]| input.at([rows[y], columns[x], channel])).collect()
}

fn transpose<T: Copy>(input: Image<T>, order: [Axis; 3], output: Shape) -> Vec<T> {
    let read = |position: [usize; 3]| {
        let mut source = [0; 3];
        order.into_iter().zip(position).for_each(|(axis, at)| source[axis as usize] = at);
        input.at(source)
    };
    positions(output).map(read).collect()
}
