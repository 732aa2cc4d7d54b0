data {
  int N, groups;
  array[N] int group;
  vector[N] x, y;
}
transformed data {
  array[N] int g;
  for (n in 1:N) g[n] = group[n] + 1;
}
parameters {
  vector[2] mu;
  vector<lower=0>[2] tau;
  vector[groups] z_level, z_slope;
  real<lower=0> sigma;
}
model {
  mu ~ normal(0, 5);
  tau ~ std_normal();
  z_level ~ std_normal();
  z_slope ~ std_normal();
  sigma ~ std_normal();
  y ~ normal((mu[1] + tau[1] * z_level)[g] + (mu[2] + tau[2] * z_slope)[g] .* x, sigma);
}
