data {
  int people, items;
  array[people, items] int y;
}
transformed data {
  array[people * items] int answers = to_array_1d(y);
}
parameters {
  vector[people] ability;
  vector<lower=0>[items] slope;
  real mu;
  real<lower=0> tau;
  vector[items] easiness;
}
model {
  ability ~ std_normal();
  slope ~ lognormal(0, 0.5);
  mu ~ normal(0, 5);
  tau ~ normal(0, 2);
  easiness ~ normal(mu, tau);
  answers ~ bernoulli_logit(to_vector(slope * ability' + rep_matrix(easiness, people)));
}
