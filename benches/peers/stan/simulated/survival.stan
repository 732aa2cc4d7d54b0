data {
  int N, D;
  matrix[N, D] x;
  vector[N] y;
  real limit;
}
transformed data {
  int events = 0;
  for (n in 1:N) events += y[n] < limit;
  array[N] int order = sort_indices_asc(y);
  matrix[events, D] x_event = x[order[1:events]];
  vector[events] log_time = log(y[order[1:events]]);
  matrix[N - events, D] x_censored = x[order[events + 1:N]];
}
parameters {
  real alpha;
  vector[D] beta;
  real<lower=0> sigma;
}
model {
  alpha ~ normal(0, 5);
  beta ~ normal(0, 2.5);
  sigma ~ normal(0, 2);
  log_time ~ normal_id_glm(x_event, alpha, beta, sigma);
  target += normal_lcdf(x_censored * beta | log(limit) - alpha, sigma);
}
