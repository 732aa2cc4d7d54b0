//! Tests of the tape and its kernels.

mod kernels;
