//go:build ignore

// Train writes trigrams.txt from the words in a Python's standard library, whose folder is its argument.
package main

import (
	"io/fs"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// symbols are a word's boundary and the letters.
const symbols = 27

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run train.go FOLDER")
	}
	words, err := countWords(os.Args[1])
	if err == nil {
		err = os.WriteFile("trigrams.txt", table(words), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// countWords returns the number of files that each word is in.
func countWords(folder string) (map[string]int, error) {
	word, counts := regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`), map[string]int{}
	return counts, filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "site-packages" || entry.Name() == "test": // the tests are full of encoded data
			return fs.SkipDir
		case filepath.Ext(name) != ".py":
			return nil
		}
		text, err := os.ReadFile(name)
		seen := map[string]bool{}
		for _, each := range word.FindAllString(string(text), -1) {
			if each = strings.ToLower(each); !seen[each] {
				seen[each] = true
				counts[each]++
			}
		}
		return err
	})
}

// table returns a line for each pair of symbols, with the cost of each possible next symbol in half bits, encoded as a letter from a.
func table(words map[string]int) []byte {
	var triples [symbols][symbols][symbols]float64
	var pairs [symbols][symbols]float64
	var singles, uniform [symbols]float64
	for word, count := range words {
		weight := math.Floor(math.Sqrt(float64(count))) // so that rare words count too
		a, b := 0, 0
		for _, letter := range word + "`" {
			c := int(letter - '`')
			triples[a][b][c] += weight
			pairs[b][c] += weight
			singles[c] += weight
			a, b = b, c
		}
	}
	for c := range uniform {
		uniform[c] = 1.0 / symbols
	}
	var out []byte
	for a := range symbols {
		for b := range symbols {
			for _, probability := range smooth(triples[a][b], smooth(pairs[b], smooth(singles, uniform))) {
				out = append(out, 'a'+byte(min(25, math.Round(-2*math.Log2(probability)))))
			}
			out = append(out, '\n')
		}
	}
	return out
}

// smooth turns counts into probabilities. It mixes in the probabilities of a shorter context, with more weight when the counts are low.
func smooth(counts, shorter [symbols]float64) (probabilities [symbols]float64) {
	total := 0.0
	for _, count := range counts {
		total += count
	}
	prior := 20 + total/8
	for c, count := range counts {
		probabilities[c] = (count + prior*shorter[c]) / (total + prior)
	}
	return probabilities
}
