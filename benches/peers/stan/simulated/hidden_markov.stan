data {
  int T;
  vector[T] y;
}
parameters {
  ordered[2] mu;
  real<lower=0> sigma;
  vector<lower=0, upper=1>[2] stay;
}
model {
  vector[T] low = exp(-0.5 * square((y - mu[1]) / sigma)), high = exp(-0.5 * square((y - mu[2]) / sigma));
  vector[T] excess = low - high, totals;
  real chance = 0.5, entry = 1 - stay[2], memory = stay[1] - entry;
  for (t in 1:T) {
    totals[t] = fma(chance, excess[t], high[t]);
    chance = fma(memory, chance * low[t] / totals[t], entry);
  }
  mu ~ normal([-1, 1], 1);
  sigma ~ std_normal();
  stay ~ beta(4, 2);
  target += sum(log(totals)) - T * log(sigma);
}
