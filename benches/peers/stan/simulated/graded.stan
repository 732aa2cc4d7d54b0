data {
  int N, D, grades;
  matrix[N, D] x;
  array[N] int y;
}
transformed data {
  array[N] int grade;
  for (n in 1:N) grade[n] = y[n] + 1;
}
parameters {
  ordered[grades - 1] cutpoints;
  vector[D] beta;
}
model {
  cutpoints ~ normal(0, 5);
  beta ~ normal(0, 2.5);
  grade ~ ordered_logistic_glm(x, beta, cutpoints);
}
