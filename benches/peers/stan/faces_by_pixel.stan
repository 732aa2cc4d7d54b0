// The basic factorization, laid out as it was published: one Poisson term for each pixel over all the images, pixels
// shared among threads, and every pattern, running sum and predictive image saved with each draw.
functions {
  #include sticks.stanfunctions

  real pixels_log_likelihood(array[] int pixels, int first, int last, array[,] int counts, int width,
                             real intercept, vector weights, array[] vector left, array[] vector right) {
    real total = 0;
    for (pixel in pixels) {
      int i = (pixel - 1) %/% width + 1;
      int j = (pixel - 1) % width + 1;
      total += poisson_log_lpmf(counts[pixel] | intercept + dot_product(weights .* left[i], right[j]));
    }
    return total;
  }
}
data {
  int images, height, width, K;
  array[height * width, images] int counts;
}
transformed data {
  array[height * width] int pixels = linspaced_int_array(height * width, 1, height * width);
}
parameters {
  real<lower=0> concentration;
  vector<lower=0, upper=1>[K - 1] shares;
  array[height] vector[K] left;
  array[width] vector[K] right;
  real intercept;
}
transformed parameters {
  vector[K] weights = stick_pieces(shares);
}
model {
  concentration ~ exponential(1);
  shares ~ beta(1, concentration);
  for (line in left) line ~ std_normal();
  for (line in right) line ~ std_normal();
  intercept ~ normal(0, 10);
  target += reduce_sum(pixels_log_likelihood, pixels, 1, counts, width, intercept, weights, left, right);
}
generated quantities {
  array[height, width] vector[K] pattern, running_sum;
  array[height, width] int image;
  for (i in 1:height) {
    for (j in 1:width) {
      pattern[i, j] = weights .* left[i] .* right[j];
      running_sum[i, j] = cumulative_sum(pattern[i, j]);
      image[i, j] = poisson_log_rng(intercept + running_sum[i, j, K]);
    }
  }
}
