# Writes the R and SAS samples, all from made-up values. Run it here, with haven and data.table.
library(haven)
library(data.table)

latin <- iconv("Orléans", "UTF-8", "latin1")
visits <- data.frame(
  arm = factor(c("placebo", "dose", NA, "dose"), c("placebo", "SECRET level", "dose")),
  pain = ordered(c("severe", "mild", "none", NA), c("none", "mild", "severe")),
  day = as.Date(c("1931-05-06", NA, "2020-02-29", "2021-03-01")),
  seen = as.POSIXct(c("2021-01-15 08:30", "2021-07-15 08:30", NA, "2021-07-16 23:00"), "Asia/Kolkata"),
  smokes = c(TRUE, NA, FALSE, TRUE),
  children = c(0L, 2L, NA, 1L),
  weight = c(70.5, NA, NaN, 81.25),
  town = c(latin, "Łódź", NA, "NA"),
  stay = as.difftime(c(1, 2.5, NA, 4), units = "days"),
  row.names = paste("SECRET name", 1:4)
)
attr(visits, "source") <- "SECRET remark"
saveRDS(visits, "gzip.rds")
saveRDS(visits, "bzip2.rds", compress = "bzip2")
saveRDS(visits, "xz.rds", compress = "xz")
saveRDS(visits, "version-2.rds", compress = FALSE, version = 2)
saveRDS(visits, "ascii.rds", ascii = TRUE)
save(visits, file = "workspace.RData")
saveRDS(list(visits), "list.rds")
saveRDS(lm(weight ~ 1, visits), "model.rds")
saveRDS(data.frame(a = 1:2, b = I(matrix(1:4, 2))), "matrix-column.rds")
saveRDS(data.frame(a = 1:2, b = I(list(1, 2:3))), "list-column.rds")
saveRDS(list2DF(list(a = 1:2e9)), "long.rds")

# R saves these columns as recipes, and not as values.
saveRDS(data.frame(up = 1:4, down = 4:1, text = as.character(c(0.5, NA, 2, 1e5)),
                   sorted = sort(c(3, 1, 2, 4)), scaled = scale(1:4, 1, 2)), "recipes.rds")
saveRDS(data.table(day = as.IDate("2020-01-02") + 0:1, hour = as.ITime(c("08:30", "17:00")),
                   local = .POSIXct(c(0, 3600), "")), "data-table.rds")
saveRDS(tibble::tibble(
  job = labelled_spss(c(20, 10, 99, 10), c(nurse = 10, clerk = 20, SECRET = 30, refused = 99),
                      na_values = 99, label = "Main job"),
  hour = hms::hms(c(30600, NA, 0, 61200))
), "tibble.rds")

sas <- data.frame(job = c(1, 2, NA), sex = c("F", "M", "F"), town = c("Orléans", "", "Pau"),
                  day = as.Date(c("1931-05-06", NA, "2020-02-29")),
                  seen = as.POSIXct(c("2020-01-02 03:04:05", NA, "2021-01-01 00:00:00"), "UTC"))
attr(sas$job, "format.sas") <- "JOB"
attr(sas$sex, "format.sas") <- "$SEX"
suppressWarnings(write_sas(sas, "visits.sas7bdat"))
system("gzip -9nf visits.sas7bdat")
