//! Choosing and planning the kernel for a form with a conversion.

use cornerturn::Conversion;
use cornerturn::backend::works_in_f64;

use super::operation::Launch;
use super::request::Request;
use crate::catalog::Kernel;
use crate::error::Error;
use crate::module::Module;

/// The launch's kernel takes a `Converting` parameter, whose first part is added when it is run.
pub(super) fn plan(request: &Request, conversion: &Conversion) -> Result<Launch, Error> {
    let form = request.form;
    let kernel = Kernel::ConvertElements(if works_in_f64(conversion) { 64 } else { 32 });
    let grid = [form.within_element().len, form.rows.len, form.cols.len];
    request.launch(Module::plain(kernel), &grid, kernel.threads())
}
