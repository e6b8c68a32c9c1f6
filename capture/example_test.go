package capture_test

import (
	"context"
	"fmt"
	"os"

	"github.com/reprobox/reprobox/capture"
)

func ExampleCommand() {
	folder, _ := os.MkdirTemp("", "")
	defer os.RemoveAll(folder)
	captured, err := capture.Command(context.Background(), []string{"python3", "-c", "int('seven')"}, capture.Options{Output: folder})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(captured.Failure.Message)
	// Output: invalid literal for int() with base 10: 'seven'
}
