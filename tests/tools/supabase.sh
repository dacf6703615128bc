# shellcheck shell=bash disable=SC2034
label='Supabase CLI 3.5.0' states=(baseline)
npm_install "supabase@${label##* }"

write() { mkdir -p supabase/migrations && echo "$3" >"supabase/migrations/2024010${1}000000_$2.sql"; }
up() { HOME=$PWD supabase migration up --yes --remote="$DATABASE_URL"; }
fake() { HOME=$PWD supabase migration repair --status applied 2024010{1,2}000000 --yes --remote="$DATABASE_URL"; }
