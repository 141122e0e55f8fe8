//! Softmax and layer normalisation, whose constants are a tensor beside their input.

use pecring_model::Axis::Channels;
use pecring_model::DataType;
use pecring_spec::isa::Side;
use pecring_spec::rows::ROW_LENGTH_BITS;

use super::{Home, Lowering, Problem};
use crate::fields::field_max;
use crate::kernel::Kernel;
use crate::rescale::{self, RowConstants};
use crate::view::View;

impl Lowering<'_> {
    pub(super) fn on_rows(&mut self, source: View, dest: View) -> Result<Vec<Kernel>, Problem> {
        let (config, length) = (self.config, dest.dims[Channels]);
        if !config.row_operators {
            return Err(Problem::NoRowUnit);
        }
        if length > field_max(ROW_LENGTH_BITS) {
            return Err(Problem::RowLength(length, field_max(ROW_LENGTH_BITS)));
        }
        let RowConstants { operator, finish, bytes } = rescale::on_rows(config, self.graph, self.node())?;
        let home = Home::Constant(bytes.iter().map(|&byte| byte as i8).collect());
        let constants = self.new_storage(DataType::Int8, [1, 1, bytes.len()], home);
        let kernel =
            Kernel { operator, finish, side: Some((Side::Bytes, constants)), ..self.copy(source, dest) };

        // A quarter of a local memory is kept for partial sums. A shared one loses up to a word of each bank.
        let least = kernel.least_row_bytes(config);
        let (key, has, needs) = match config.has_shared() {
            true => (
                "shared_kib",
                config.shared_bytes(),
                least.next_multiple_of((config.shared_banks * config.word_bytes()) as usize),
            ),
            false => ("local_kib", config.local_bytes(), (4 * least).div_ceil(3)),
        };
        if needs > has as usize {
            return Err(Problem::RowMemory { key, kib: needs.div_ceil(1024) });
        }
        Ok(vec![kernel])
    }
}
