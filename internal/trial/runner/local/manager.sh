#!/bin/sh
# A stub for uv, poetry, conda and similar tools. `run` starts its command in the trial's environment. Other commands do nothing.
while [ "${1:-}" != run ]; do
	case ${1:-} in
	-*) shift ;;
	*) exit 0 ;;
	esac
done
shift
while :; do
	case ${1:-} in
	--) shift; break ;;
	-m | --module) shift; exec python -m "$@" ;;
	--directory | --cwd) cd "$2" || exit; shift 2 ;;
	-n | --name | -p | --prefix | --python | -e | --environment | -w | --with | --with-requirements | --with-editable | --extra | --group | \
		--no-group | --only-group | --project | --package | --env-file | --index | --index-url | --extra-index-url | --manifest-path) shift 2 ;;
	-*) shift ;;
	*) break ;;
	esac
done
case ${1:-} in
*.py) exec python "$@" ;;
*) exec "$@" ;;
esac
