# Prints the posterior package's summary of each Parquet file of draws, one figure to a line.

# A chain of odd length loses its middle draw when it is split. The package folds about the median of all the draws,
# and ArviZ and stickbreak about that of the ones that are kept, so the draw is dropped beforehand.
split_rhat <- function(chains) {
  length <- nrow(chains)
  posterior::rhat(chains[seq_len(length) != (length + 1) / 2, , drop = FALSE])
}

summarise <- function(file) {
  draws <- posterior::as_draws_df(arrow::read_parquet(file))
  table <- posterior::summarise_draws(
    draws, "mean", "sd", ~ posterior::quantile2(.x, c(0.05, 0.5, 0.95)),
    rhat = split_rhat, "ess_bulk", "ess_tail", "mcse_mean", "mcse_sd"
  )
  names(table)[names(table) == "q5"] <- "q05"
  figures <- setdiff(names(table), "variable")
  data.frame(
    file = file,
    quantity = table$variable,
    figure = rep(figures, each = nrow(table)),
    value = unlist(lapply(table[figures], as.numeric))
  )
}

readings <- do.call(rbind, lapply(commandArgs(trailingOnly = TRUE), summarise))
write.csv(readings, stdout(), row.names = FALSE, na = "NaN")
