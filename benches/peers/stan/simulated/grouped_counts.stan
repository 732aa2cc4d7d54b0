data {
  int N, D, groups;
  array[N] int group, y;
  matrix[N, D] x;
}
transformed data {
  array[N] int g;
  for (n in 1:N) g[n] = group[n] + 1;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[groups] level;
  vector[D] beta;
  real<lower=0> dispersion;
}
model {
  mu ~ normal(0, 5);
  tau ~ std_normal();
  level ~ normal(mu, tau);
  beta ~ std_normal();
  dispersion ~ gamma(2, 0.2);
  y ~ neg_binomial_2_log_glm(x, level[g], beta, dispersion);
}
