package replay_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/replay"
)

func ExampleRun() {
	b, err := bundle.Open("../tests/format1/death.reprobox.tar.gz")
	if err != nil {
		log.Fatal(err)
	}
	result, err := replay.Run(context.Background(), b, replay.Options{Here: true, Trusted: true})
	_ = b.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict, result.Failure.Type)
	// Output: reproduced SIGABRT
}
