//! The tower layers that every gRPC call passes through, whatever its service.

mod admission;
mod buffer;
mod deadline;
mod span;
mod status;

pub(super) use self::{
    admission::admit, buffer::prevent_buffer_reuse, deadline::enforce_deadline, span::trace_call, status::panicked,
};
