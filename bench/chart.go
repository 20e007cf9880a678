package main

import "fmt"

// chart draws Riffle's time as a share of the oracle's, in SVG that reads on light and on dark.
func (r report) chart() []byte {
	const left, top, rowHeight, unit, room = 150, 34, 22, 260, 60
	longest := 1.0
	for _, result := range r.results {
		longest = max(longest, result.ratio(oracle))
	}
	height := top + rowHeight*len(r.results) + 8
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="sans-serif" font-size="13" fill="#777">`+"\n",
		left+unit*longest+room, height)
	svg = fmt.Appendf(svg, `<text y="16" font-weight="bold">Riffle's time / %s's (shorter is faster)</text>`+"\n", r.tools[oracle].name())
	svg = fmt.Appendf(svg, `<path d="M%d %dV%d" stroke="#777" stroke-dasharray="3"/>`+"\n", left+unit, top-8, height)
	for i, result := range r.results {
		y, ratio, colour := top+rowHeight*i, result.ratio(oracle), "#2a7ab9"
		if ratio > 1 {
			colour = "#d9822b"
		}
		svg = fmt.Appendf(svg, `<text y="%d">%s, %s</text><rect x="%d" y="%d" width="%.0f" height="16" fill="%s"/><text x="%.0f" y="%[1]d">%.2[9]f</text>`+"\n",
			y+13, result.workload, result.format, left, y, unit*ratio, colour, left+unit*ratio+6, ratio)
	}
	return append(svg, "</svg>\n"...)
}

// ratio returns Riffle's time over a peer's.
func (r result) ratio(peer int) float64 {
	return r.costs[0].wall.Seconds() / r.costs[peer].wall.Seconds()
}
