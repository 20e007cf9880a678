package expr

import (
	"regexp"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// regexp returns nil after reporting a mistake. A pattern from a record is one, since the cost of
// compiling it would be the record's to choose.
func (c *compiler) regexp(arg operand) *regexp.Regexp {
	pattern, ok := c.constantText(arg, "a regular expression")
	if !ok {
		return nil
	}
	if strings.Contains(pattern, "\b") {
		c.refuse(arg.node, "in quotes, \\b is a backspace; put the regular expression in backticks")
		return nil
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		c.refuse(arg.node, "bad regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return re
}

func (c *compiler) matches(text Eval, pattern operand) Eval {
	re := c.regexp(pattern)
	return onText(text, func(_ *Env, s string) record.Value { return record.BoolOf(re.MatchString(s)) })
}

func buildExtract(c *compiler, args []operand) Eval {
	re := c.regexp(args[1])
	return onText(args[0].eval, func(_ *Env, s string) record.Value { return firstGroup(s, re.FindStringSubmatchIndex(s)) })
}

func buildExtractAll(c *compiler, args []operand) Eval {
	re := c.regexp(args[1])
	return onText(args[0].eval, func(e *Env, s string) record.Value {
		start := len(e.draft)
		for _, match := range e.allMatches(re, s) {
			if !e.push(firstGroup(s, match)) {
				break
			}
		}
		return e.finish(start, record.List)
	})
}

// allMatches fails if they take more room than the record has.
func (e *Env) allMatches(re *regexp.Regexp, s string) [][]int {
	// Package regexp gives all matches at once, each a slice with two ints for each group.
	bytesPerMatch := 24 + 16*(re.NumSubexp()+1)
	matches := re.FindAllStringSubmatchIndex(s, MaxBuiltBytes/bytesPerMatch+1)
	e.room(len(matches) * bytesPerMatch)
	return matches
}

func firstGroup(s string, match []int) record.Value {
	if len(match) > 2 {
		match = match[2:]
	}
	if match == nil || match[0] < 0 {
		return record.NullValue()
	}
	return record.TextOf(s[match[0]:match[1]])
}
