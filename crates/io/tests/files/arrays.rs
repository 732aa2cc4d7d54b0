//! NumPy arrays and folders of images.

use std::fs;

use ndarray::Array2;
use stickbreak_io::ReadOptions;

use crate::support::*;

fn stack() -> Array2<f64> {
    grid().into_shape_with_order((3, 6)).unwrap()
}

fn npy(description: &str, data: &[u8]) -> Result<Read, String> {
    let header = format!("{{'fortran_order': False, {description}}}\n");
    let bytes = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat();
    try_read(&Scratch::new().file("data.npy", bytes), &counts())
}

#[test]
fn arrays_of_any_type_and_order_are_read() {
    for file in ["table-f2.npy", "table-fortran-big-endian.npy"] {
        read(&fixture(file)).assert_values(grid().view());
    }
    for file in ["stack-u1.npy", "stack-fortran.npy"] {
        let read = read(&fixture(file));
        read.assert_values(stack().view());
        read.assert_says(&["3 images of 2 x 3"]);
    }
}

#[test]
fn bad_arrays_are_explained() {
    assert_fails(
        npy("'descr': '|i1', 'shape': (2, 1, 2)", &[1, 2, 3, 255]),
        &["image 2, row 1, column 2", "-1", "pca"],
    );
    assert_fails(npy("'descr': '|u1', 'shape': (4,)", &[0; 4]), &["shape is [4]"]);
    assert_fails(npy("'descr': '|O', 'shape': (2, 2)", &[0; 32]), &["not numeric"]);
    assert_fails(npy("'descr': '<f8', 'shape': (4000000000, 2)", &[0; 32]), &["data.npy", "cut short"]);
    assert_fails(npy("'descr': '<f8', 'shape': (2, 4000000000)", &[0; 32]), &["limit of 1000000"]);
    assert_fails(npy("'descr': '<f8', 'shape': (0, 2)", &[]), &["no rows"]);
}

#[test]
fn a_folder_of_images_is_a_stack_in_natural_order() {
    let read = read(&fixture("images"));
    read.assert_values(stack().view());
    assert_eq!(read.label("file"), ["1.png", "2.TIF", "10.pgm"]);
}

#[test]
fn subfolders_are_labels_and_an_odd_image_is_named() {
    let scratch = Scratch::new();
    let png = fs::read(fixture("images/1.png")).unwrap();
    scratch.file("pets/cats/a.png", &png);
    scratch.file("pets/dogs/a.png", &png);
    scratch.file("pets/notes.txt", "");
    let pets = read(&scratch.path("pets"));
    assert_eq!(pets.label("folder"), ["cats", "dogs"]);
    pets.assert_says(&["Skipped 1 file"]);

    scratch.file("pets/dogs/b.pgm", "P2 2 2 255 1 2 3 4\n");
    assert_fails(try_read(&scratch.path("pets"), &ReadOptions::default()), &["b.pgm", "2 x 2", "2 x 3"]);
    scratch.file("pets/dogs/b.pgm", &png[..png.len() / 2]);
    assert_fails(try_read(&scratch.path("pets"), &ReadOptions::default()), &["b.pgm", "not a readable image"]);
}
