//! Dilated convolutions, which the converter writes as SPACE_TO_BATCH_ND, a plain convolution and
//! BATCH_TO_SPACE_ND. Here the first only pads, the convolution is dilated again, and the last only crops.

use super::operators::is_reshape;
use super::{Call, File, Operator};
use crate::Reference;
use crate::import::movement::Span;
use crate::import::{Lowered, Value, sizes};
use std::collections::HashMap;

const NOT_AROUND_CONV: &str = "it is supported only around an unstrided VALID convolution, as its dilation";

impl File<'_> {
    /// For each operator in such a chain, by its position, the dilation of the rows and columns.
    pub(super) fn dilations(&self, outputs: &[usize]) -> HashMap<usize, [usize; 2]> {
        let mut readers = vec![Vec::new(); self.tensors.len()];
        for (position, operator) in self.operators.iter().enumerate() {
            operator.inputs.iter().flatten().for_each(|&index| readers[index].push(position));
        }
        let next = |&position: &usize| match self.operators[position].outputs[..] {
            [result] if readers[result].len() == 1 && !outputs.contains(&result) => Some(readers[result][0]),
            _ => None,
        };
        let chain = |first: usize| {
            // A 1-D convolution has a reshape on either side.
            let mut chain: Vec<_> = std::iter::successors(Some(first), next).take(5).collect();
            chain.truncate(1 + chain.iter().position(|&at| self.operators[at].name == "BATCH_TO_SPACE_ND")?);
            let operators: Vec<_> = chain.iter().map(|&at| &self.operators[at]).collect();
            let block = self
                .block(operators[0])
                .filter(|block| self.block(operators[chain.len() - 1]).as_ref() == Some(block))?;
            let (conv, dilation) = match (&operators[..], &block[..]) {
                (&[_, conv, _], &[rows, columns]) => (conv, [rows, columns]),
                (&[_, before, conv, after, _], &[columns])
                    if self.adds_one_row(before) && is_reshape(&after.name) =>
                {
                    (conv, [1, columns])
                }
                _ => return None,
            };
            is_plain_conv(conv).then(|| chain.into_iter().map(move |position| (position, dilation)))
        };
        let firsts = (0..self.operators.len())
            .filter(|&position| self.operators[position].name == "SPACE_TO_BATCH_ND");
        firsts.filter_map(chain).flatten().collect()
    }

    /// Whether TFLite Micro would spoil the borders of a dilated convolution, by padding with a stored zero.
    pub(super) fn pads_batches_with_zero_point(&self) -> bool {
        let firsts = self.operators.iter().filter(|operator| operator.name == "SPACE_TO_BATCH_ND");
        let mut encodings = firsts
            .flat_map(|operator| &operator.outputs)
            .filter_map(|&index| self.tensors[index].encoding().ok());
        encodings.any(|encoding| encoding.quantization.zero_point != 0)
    }

    fn block(&self, operator: &Operator) -> Option<Vec<usize>> {
        let tensor = &self.tensors[(*operator.inputs.get(1)?)?];
        sizes(&(tensor.bytes.len() <= 16).then(|| tensor.constant().ok()?.integers().ok())??).ok()
    }

    fn adds_one_row(&self, operator: &Operator) -> bool {
        let result = operator.outputs.first().map(|&index| self.tensors[index].dims.as_deref());
        is_reshape(&operator.name) && matches!(result, Some(Ok([_, 1, _, _])))
    }
}

fn is_plain_conv(operator: &Operator) -> bool {
    // Its padding is then VALID.
    let ones = ["padding", "stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor"];
    let options = operator.options.clone();
    ["CONV_2D", "DEPTHWISE_CONV_2D"].contains(&operator.name.as_ref())
        && ones.iter().all(|field| options.int(field) == Ok(1))
}

pub(super) fn pad_or_crop(call: &mut Call) -> Lowered<Vec<Value>> {
    call.dilation.ok_or(NOT_AROUND_CONV)?;
    // The block is the dilation.
    call.integers(1, "block")?;
    let amounts = call.integers(2, "amounts")?;
    let amounts = amounts.as_chunks().0.iter().copied();
    if call.name == "SPACE_TO_BATCH_ND" {
        let input = call.operand(0)?;
        let real_zero = call.net.quantization(&input).zero_point;
        let zero = if call.net.reference == Reference::Micro { 0 } else { real_zero };
        if real_zero != 0
            && call.net.arithmetic.stored_offset() == 0
            && amounts.clone().any(|amount| amount != [0, 0])
        {
            call.net.log.warn("is padded with real zeros by LiteRT, and with a wrong value by TFLite Micro");
        }
        let view = call.net.pad(
            &input,
            &[[0; 2]].into_iter().chain(amounts).chain([[0; 2]]).collect::<Vec<_>>(),
            zero,
        )?;
        return call.gives(view);
    }
    let mut value = call.value(0)?;
    for (axis, [before, after]) in (1..value.dims().len()).zip(amounts) {
        let size = value.dims()[axis];
        value = call.net.slice(
            &value,
            axis,
            Span::python(size, Some(before), Some((size as i64).saturating_sub(after)), 1)?,
        )?;
    }
    Ok(vec![value])
}
