package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/hint"
)

// functionAdvice ends the message about an unknown function.
func (c *compiler) functionAdvice(name string) string {
	known := slices.Clone(c.scope.Callable())
	for _, f := range functions() {
		known = append(known, f.name())
	}
	word := strings.ToLower(name)
	if other := ourName(word); other != "" {
		return fmt.Sprintf("; did you mean %q?", other)
	}
	if advice := whatToWrite(word); advice != "" {
		return "; " + advice
	}
	return hint.DidYouMean(name, known)
}

// ourName knows what other languages call some functions and aggregates.
func ourName(name string) string {
	for ours, others := range map[string]string{
		"number":                "int float double to_number tonumber parse_int parse_float",
		"text":                  "str string to_string tostring to_json",
		"time":                  "strptime to_timestamp to_date to_datetime timestamp datetime parse_time parse_date from_unixtime",
		"format_time":           "strftime date_format to_char format_date format_timestamp",
		"unix":                  "epoch unix_timestamp to_unixtime to_unix",
		"weekday":               "dayofweek day_of_week dow isodow",
		"len":                   "length size char_length strlen array_length cardinality",
		"substr":                "substring left right",
		"lower":                 "lowercase tolower lcase",
		"upper":                 "uppercase toupper ucase",
		"trim":                  "strip",
		"split":                 "string_split str_split",
		"ceil":                  "ceiling",
		"extract":               "regexp_extract regex_extract regexp_substr",
		"extract_all":           "regexp_extract_all findall",
		"replace_matches":       "regexp_replace regex_replace gsub",
		"parse_json":            "json from_json fromjson json_parse json_decode",
		"keys":                  "json_keys map_keys object_keys",
		"url":                   "parse_url url_parse urlparse",
		"in_cidr":               "cidr cidr_match cidrmatch",
		"sha256":                "hash md5 sha1 sha2",
		"avg":                   "mean average",
		"stddev":                "std stdev stddev_samp",
		"variance":              "var var_samp",
		"count_distinct":        "nunique n_unique n_distinct distinct_count dcount uniq distinct",
		"list":                  "array_agg collect_list collect",
		"set":                   "collect_set unique",
		"arg_min":               "min_by",
		"arg_max":               "max_by",
		"first":                 "first_value any_value",
		"last":                  "last_value",
		"approx_count_distinct": "approx_distinct hll",
	} {
		if slices.Contains(strings.Fields(others), name) {
			return ours
		}
	}
	return ""
}

var percentileName = regexp.MustCompile(`^(?:p|pct|perc|percentile)_?(\d\d+)$`)

const neighbourAdvice = "write previous(x) in the `values` of a `running` step; with `order: ts desc` that is the next record's"

// whatToWrite is for functions of other languages that take more than another name.
func whatToWrite(name string) string {
	if m := percentileName.FindStringSubmatch(name); m != nil && m[1] != "100" {
		return fmt.Sprintf("write quantile(x, 0.%s)", m[1])
	}
	switch name {
	case "percentile", "percentiles", "percentile_cont", "percentile_disc", "quantile_cont", "quantile_disc", "pct", "perc", "p100":
		return "write quantile(x, q), with q from 0 to 1, as in quantile(x, 0.99)"
	case "approx_percentile", "percentile_approx":
		return "write approx_quantile(x, q), with q from 0 to 1"
	case "now", "today", "random", "rand":
		return "results depend on the records alone, so there is no clock and no chance"
	case "coalesce", "ifnull", "nvl":
		return "write a ?? b"
	case "isnull", "is_null":
		return "write x == null"
	case "iif", "iff", "case", "nullif":
		return "write condition ? a : b"
	case "cast", "try_cast":
		return "write number(x), text(x) or time(x)"
	case "sqrt", "pow", "power":
		return "write x ** 0.5, or x ** y"
	case "mod":
		return "write a % b"
	case "date":
		return `write truncate(t, "1d") for its midnight, format_time(t, "%F") for text, or time(x) to read one`
	case "date_trunc", "datetrunc", "timestamp_trunc", "time_bucket", "date_bin", "bucket", "tumble":
		return `write truncate(t, "1h"), with a size such as 15m, 1d, 1w or 1mo, or group by time with a ` + "`window` step"
	case "trunc":
		return `write floor(x) for a number, or truncate(t, "1h") for a time`
	case "date_diff", "datediff", "timestampdiff":
		return "write time(b) - time(a), which is in seconds"
	case "date_add", "dateadd", "date_sub", "interval":
		return `write time(t) + duration("1h30m")`
	case "date_part", "datepart":
		return "write year(t), month(t), day(t), hour(t) or the like"
	case "json_extract", "json_extract_string", "json_value", "get_json_object":
		return "write parse_json(s).name"
	case "split_part":
		return "write split(s, separator)[0]"
	case "string_agg", "group_concat", "listagg":
		return `write join(list(x), ", ")`
	case "regexp_matches", "regexp_like", "match", "like":
		return "write s matches `regexp`"
	case "starts_with", "startswith", "ends_with", "endswith":
		return `write s startsWith "a", or s endsWith "z"`
	case "unnest", "explode", "flatten":
		return "write an `explode` step"
	case "lag", "lead", "previous", "prev", "diff":
		return neighbourAdvice
	case "row_number", "rank", "dense_rank":
		return "write a `top` step, which keeps the first n of each group"
	case "having":
		return "write a `filter` step after the `aggregate`"
	}
	return ""
}
