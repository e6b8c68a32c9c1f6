package bisect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprobox/reprobox/bisect"
	"github.com/reprobox/reprobox/bundle"
)

func ExampleSuspects() {
	b, err := bundle.Open("../tests/format1/exception.reprobox.tar.gz")
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()
	fmt.Println(bisect.Suspects(b))
	// Output: [toy]
}

func ExampleRun() {
	b, err := bundle.Open("bug.reprobox.tar.gz")
	if err != nil {
		log.Fatal(err)
	}
	result, err := bisect.Run(context.Background(), b, bisect.Options{Package: "tensorflow-cpu", Good: "2.11", Bad: "2.13"})
	_ = b.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, result.FirstBad, result.Culprit)
}
