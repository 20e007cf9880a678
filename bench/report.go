package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"
)

type report struct {
	records, runs int
	// tools are Riffle, then its peers.
	tools   []tool
	results []result
	startup time.Duration
}

func (r report) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d records on %s/%s with %d CPUs. Wall time is the median of %d runs, and memory their highest peak.\n\n",
		r.records, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), r.runs)
	header := r.header()
	rule := append([]string{"---", "---"}, slices.Repeat([]string{"--:"}, len(header)-2)...)
	lines := [][]string{header, rule}
	for _, result := range r.results {
		lines = append(lines, result.cells())
	}
	b.WriteString(aligned(lines))
	if len(r.tools) > oracle && len(r.results) > 1 {
		b.WriteString(r.summary())
	}
	fmt.Fprintf(&b, "\n`riffle run` on a ten-line file: %d ms, the median of %d runs.\n",
		r.startup.Round(time.Millisecond).Milliseconds(), startupRuns)
	return b.String()
}

// summary compares Riffle with the oracle over all results.
func (r report) summary() string {
	var logs, slowest, largest float64
	for _, result := range r.results {
		logs, slowest = logs+math.Log(result.ratio(oracle)), max(slowest, result.ratio(oracle))
		if peak := result.costs[oracle].peakBytes; peak > 0 {
			largest = max(largest, float64(result.costs[0].peakBytes)/float64(peak))
		}
	}
	text := fmt.Sprintf("\nAs a share of %s's, the time has a geometric mean of %.2f and is at most %.2f.",
		r.tools[oracle].name(), math.Exp(logs/float64(len(r.results))), slowest)
	if largest > 0 {
		text += fmt.Sprintf(" The memory is at most %.2f.", largest)
	}
	return text + "\n"
}

func (r report) header() []string {
	header := []string{"Workload", "Input"}
	for i, who := range r.tools {
		header = append(header, who.name(), "Memory")
		if i > 0 {
			header = append(header, r.tools[0].name()+" / "+who.name())
		}
	}
	return append(header, "Rows")
}

func (r result) cells() []string {
	cells := []string{r.workload, string(r.format)}
	for i, cost := range r.costs {
		if cost.wall == 0 {
			cells = append(cells, "", "", "")
			continue
		}
		cells = append(cells, seconds(cost.wall), mebibytes(cost.peakBytes))
		if i > 0 {
			cells = append(cells, fmt.Sprintf("%.2f", r.ratio(i)))
		}
	}
	switch {
	case r.rows == 0 && r.disagreement == nil:
		return append(cells, "not checked")
	case r.disagreement != nil:
		return append(cells, "DISAGREE")
	default:
		return append(cells, fmt.Sprintf("%d agree", r.rows))
	}
}

func (r report) disagreements() error {
	var all []error
	for _, result := range r.results {
		all = append(all, result.disagreement)
	}
	return errors.Join(all...)
}

// aligned pads a Markdown table as its second line says, so that it reads well in a terminal too.
func aligned(lines [][]string) string {
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], len(cell))
		}
	}
	var b strings.Builder
	for n, cells := range lines {
		for i, cell := range cells {
			switch {
			case n == 1:
				fmt.Fprintf(&b, "| %s%s ", strings.Repeat("-", widths[i]-len(cell)), cell)
			case strings.HasSuffix(lines[1][i], ":"):
				fmt.Fprintf(&b, "| %*s ", widths[i], cell)
			default:
				fmt.Fprintf(&b, "| %-*s ", widths[i], cell)
			}
		}
		b.WriteString("|\n")
	}
	return b.String()
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func mebibytes(bytes int64) string {
	if bytes == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20))
}
