//! Operators that only copy values.

use crate::{Image, positions};
use pecring_model::{Axis, Shape};
use std::array::from_fn;

/// Copies `input` into `values`, which have the shape `output`, with its first value at `corner`.
fn place(input: Image, corner: [usize; 3], output: Shape, values: &mut [i8]) {
    for ([y, x, channel], &value) in positions(input.shape).zip(input.values) {
        values[output.offset(corner[0] + y, corner[1] + x, corner[2] + channel)] = value;
    }
}

pub fn pad(input: Image, before: [usize; 3], value: i8, output: Shape) -> Vec<i8> {
    let mut values = vec![value; output.elements()];
    place(input, before, output, &mut values);
    values
}

pub fn concat(inputs: &[Image], axis: Axis, output: Shape) -> Vec<i8> {
    let mut values = vec![0; output.elements()];
    let mut corner = [0; 3];
    for &input in inputs {
        place(input, corner, output, &mut values);
        corner[axis as usize] += input.shape.dims()[axis as usize];
    }
    values
}

pub fn interleave(inputs: &[Image], [rows, columns]: [usize; 2], output: Shape) -> Vec<i8> {
    let read = |[y, x, channel]: [usize; 3]| {
        inputs[y % rows * columns + x % columns].at([y / rows, x / columns, channel])
    };
    positions(output).map(read).collect()
}

pub fn slice(input: Image, start: [usize; 3], step: [usize; 3], output: Shape) -> Vec<i8> {
    positions(output)
        .map(|position| input.at(from_fn(|axis| start[axis] + position[axis] * step[axis])))
        .collect()
}

pub fn resize(input: Image, rows: &[usize], columns: &[usize], output: Shape) -> Vec<i8> {
    positions(output).map(|[y, x, channel]| input.at([rows[y], columns[x], channel])).collect()
}

pub fn transpose(input: Image, order: [Axis; 3], output: Shape) -> Vec<i8> {
    let read = |position: [usize; 3]| {
        let mut source = [0; 3];
        order.into_iter().zip(position).for_each(|(axis, at)| source[axis as usize] = at);
        input.at(source)
    };
    positions(output).map(read).collect()
}
