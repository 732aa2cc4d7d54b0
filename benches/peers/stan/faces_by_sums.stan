// The basic factorization on its sufficient statistics: each pixel's sum over the images.
functions {
  #include sticks.stanfunctions
}
data {
  int images, height, width, K;
  matrix[height, width] sums;
  real log_factorials;  // of all the counts, so that the ELBO has every constant
}
parameters {
  real<lower=0> concentration;
  vector<lower=0, upper=1>[K - 1] shares;
  matrix[height, K] left;
  matrix[K, width] right;
  real intercept;
}
transformed parameters {
  vector[K] weights = stick_pieces(shares);
}
model {
  matrix[height, width] log_means = intercept + left * diag_pre_multiply(weights, right);
  concentration ~ exponential(1);
  shares ~ beta(1, concentration);
  to_vector(left) ~ std_normal();
  to_vector(right) ~ std_normal();
  intercept ~ normal(0, 10);
  target += sum(sums .* log_means) - images * sum(exp(log_means)) - log_factorials;
}
