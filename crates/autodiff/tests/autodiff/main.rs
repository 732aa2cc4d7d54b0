//! Tests of the tape and its kernels.

mod allocation;
mod gradients;
mod kernels;
mod recording;
mod special;
mod values;
