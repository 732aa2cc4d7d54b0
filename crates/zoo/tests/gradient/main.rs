//! NUTS and ADVI on the zoo's models.

mod agreement;
mod cases;
mod reference;
mod settings;
