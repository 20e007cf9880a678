package csv

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// label is what a cell says of the row that it is in.
type label uint8

const (
	ownLabel label = iota
	// statisticLabel, such as Average, can stand below a row of totals.
	statisticLabel
	// nearTotalLabel, such as "Total sales" or "Total Recall", has a word for total among others.
	nearTotalLabel
	totalLabel
)

// The words are in lower case, between bars.
const (
	totalWords = "|total|totals|sum|sums|subtotal|subtotals|sub total|grand total|grand totals|sum total|overall total|" +
		"summe|gesamt|gesamtsumme|gesamtergebnis|gesamtbetrag|insgesamt|zwischensumme|endsumme|totaal|eindtotaal|subtotaal|" +
		"totale|totali|totale complessivo|totale generale|subtotale|totaux|total général|total general|sous total|somme|" +
		"totales|suma|suma total|total geral|totais|soma|summa|totalt|totalsumma|i alt|yhteensä|razem|ogółem|łącznie|" +
		"celkem|součet|spolu|összesen|ukupno|skupaj|toplam|genel toplam|jumlah|tổng|tổng cộng|σύνολο|" +
		"итого|итог|общий итог|всего|сумма|разом|всього|усього|общо|סה כ|المجموع|الإجمالي|कुल|รวม|" +
		"合计|总计|小计|共计|总和|合計|總計|総計|小計|計|합계|총계|소계|"
	// nameWords are those of totalWords that also name people, places or functions.
	nameWords = "|sum|suma|summa|soma|somme|"
	// wholeWords label a total only if it adds up.
	wholeWords     = "|all|overall|"
	statisticWords = "|average|avg|mean|median|min|minimum|max|maximum|count|mittelwert|durchschnitt|moyenne|promedio|среднее|平均|"
	// summedWords say what a total is of.
	summedWords = "|all|overall|for|of|amount|sales|revenue|cost|costs|income|expenses|due|value|result|year|"
)

func isAmong(words, word string) bool { return word != "" && strings.Contains(words, "|"+word+"|") }

// wordsOf returns a short cell's words in lower case, up to any bracket or colon after them.
func wordsOf(cell string) []string {
	const maxLabelBytes = 80
	if len(cell) > maxLabelBytes {
		return nil
	}
	start := max(strings.IndexFunc(cell, unicode.IsLetter), 0)
	if strings.ContainsAny(cell[:start], "0123456789/") {
		return nil
	}
	if end := strings.IndexAny(cell[start:], "(（[:："); end >= 0 {
		cell = cell[:start+end]
	}
	return strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`-*=."()[]<>`, r) })
}

func labelOf(cell string) label {
	words := wordsOf(cell)
	switch whole := strings.Join(words, " "); {
	case isAmong(totalWords, whole):
		return totalLabel
	case isAmong(statisticWords, whole):
		return statisticLabel
	case isAmong(wholeWords, whole), len(words) > 1 && slices.ContainsFunc(words, func(word string) bool { return isAmong(totalWords, word) }):
		return nearTotalLabel
	}
	return ownLabel
}

func isAlsoAName(cell string) bool { return isAmong(nameWords, strings.Join(wordsOf(cell), " ")) }

// commonNoun matches a label whose second word is no part of a title.
var commonNoun = regexp.MustCompile(`^\p{Lu}\pL+ \p{Ll}+:?$`)

// namesWhatIsSummed tells "Total Sales", "Total jars", "Total 2026" and a total of a column from "Total Recall".
func namesWhatIsSummed(cell string, header []string) bool {
	words := wordsOf(cell)
	return len(words) > 0 && isAmong(totalWords, words[0]) && commonNoun.MatchString(cell) || slices.ContainsFunc(words, func(word string) bool {
		return isAmong(summedWords, word) || isAmount(word) ||
			slices.ContainsFunc(header, func(name string) bool { return strings.EqualFold(name, word) })
	})
}

var (
	// endMark is what a program puts below a table: a fence, a count of rows, or DOS's end of file.
	endMark = regexp.MustCompile("^(?i:```|~~~|\x1a+|" + `\(\d+ (?:rows?|row\(s\)|records?)(?: affected)?\)|\d+ (?:rows?|records?) (?:selected|affected|in set|returned|exported).*)$`)
	// footnote is how the lines that people put below a table often start.
	footnote = regexp.MustCompile(`^(?i:[-=_*]{3,}|©|(?:sources?|notes?|quelle|fuente|total)\s?:|copyright (?:©|\(c\)|\d)|end of (?:report|file|data)|` +
		`(?:report )?(?:generated|exported|printed|downloaded)(?::| on | at | by | from ))`)
)
