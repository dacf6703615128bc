# shellcheck shell=bash disable=SC2034,SC2154
debian_install sqitch libdbd-pg-perl
label="Sqitch $(sqitch --version | awk '{ print $NF }')" states=(rolled-back edited baseline)
export SQITCH_FULLNAME=test SQITCH_EMAIL=test@example.invalid SQITCH_TARGET=db:pg:app PATH=$pg:$PATH

# A change's id is a digest of its line in the plan, so the time there is fixed, as it is in a repository.
write() {
    mkdir -p deploy revert
    [ -e sqitch.plan ] || printf '%%syntax-version=1.0.0\n%%project=shop\n\n' >sqitch.plan
    echo "$2 2024-01-0$1T00:00:00Z $SQITCH_FULLNAME <$SQITCH_EMAIL>" >>sqitch.plan
    echo "$3" >"deploy/$2.sql" && echo "$4" >"revert/$2.sql"
}
up() { sqitch deploy; }
down() { sqitch revert -y --to @HEAD^; }
fake() { sqitch deploy --log-only; }
