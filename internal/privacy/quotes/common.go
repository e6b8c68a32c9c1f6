package quotes

import (
	"regexp"
	"strings"
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for _, each := range strings.Fields(words) {
		set[each] = true
	}
	return set
}

// technical matches a dtype, a shape such as 3x4, an amount of memory, a duration, a byte, a memory address and a C++ symbol.
var technical = regexp.MustCompile(`^((?i:u?int|b?float|complex|utf)\d{1,3}|[fiu](8|16|32|64|128)|(date|time)[a-z]+64|\d{1,7}(x\d{1,7})+|[1-6][dD]|` +
	`\d+(\.\d+)?[KMGTPE]i?B|\d+\.\d+m?s|0x([0-9a-f]{2}|[0-9a-fA-F]{12,16})|_?ZN?K?\d+[A-Za-z]\w{8,})$`)

// isCommon reports whether a word reveals nothing about any data. Case matters, because words such as Will and May are also names.
func isCommon(word string) bool { return commonWords[word] || technical.MatchString(word) }

// commonWords are the usual words of errors and logs.
var commonWords = setOf(`
	True False None NaN NaT NA NULL DEBUG INFO WARNING ERROR CRITICAL FATAL Error Errno Warning Exception Traceback CPU GPU
	API ASCII CSV CUDA HTTP HTTPS JSON SQL SSL TLS URL UTF Got Expected Received Found Please KB MB GB TB KiB MiB GiB TiB PiB EiB
	ufunc ndarray args kwargs s t b a an as at be by if in is it no of on or to
	the and but for from into with without not none nor all any are was were has have had been being can cannot could does did
	must may should will would this that these those than then there when where which while only also both each either some same
	such too use used using instead please see try got get set given found find expected expects expecting unexpected required
	requires invalid valid unable failed fail error errors exception warning warnings info debug critical fatal root traceback
	most recent call last first during handling above another occurred direct cause following file files directory line lines
	module name named names defined attribute object objects type types value values key keys index indices indexes axis column
	columns row rows length size shape shapes dimension dimensions array arrays list tuple dict str string strings int integer
	float number numbers numeric bool boolean bytes byte true false nan inf null nat dtype int32 int64 float32 float64 literal
	base convert converted conversion parse parsing format formats time date datetime data position match matches argument
	arguments parameter parameters positional keyword missing unknown unsupported supported support operand operands operation
	instances between range out bounds zero division one two more less empty contains contain input inputs output element
	elements sequence item items label labels level function method class self return raise import new old default deprecated
	version future removed allowed exist exists duplicate already non many per via series frame dataframe tensor
	sample samples feature features codec decode encode start end saw field fields process status exit code command`)
