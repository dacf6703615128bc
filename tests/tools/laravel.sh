# shellcheck shell=bash disable=SC2034
debian_install php-cli php-pgsql php-illuminate-database php-illuminate-filesystem
label="Laravel $(dpkg-query --show --showformat '${source:Upstream-Version}' php-illuminate-database)" states=(rolled-back)

write() {
    cat >"migrations/2024_01_0${1}_000000_$2.php" <<EOF
<?php return new class extends Illuminate\Database\Migrations\Migration {
    function up() { Illuminate\Database\Capsule\Manager::statement('$3'); }
    function down() { Illuminate\Database\Capsule\Manager::statement('$4'); }
};
EOF
}
laravel() {
    php -- "$1" <<'EOF'
<?php
require 'Illuminate/Database/autoload.php';
require 'Illuminate/Filesystem/autoload.php';
$capsule = new Illuminate\Database\Capsule\Manager;
$capsule->addConnection(['driver' => 'pgsql', 'database' => 'app', 'schema' => 'public', 'username' => 'postgres']);
$capsule->setAsGlobal();
$databases = $capsule->getDatabaseManager();
$history = new Illuminate\Database\Migrations\DatabaseMigrationRepository($databases, 'migrations');
$history->repositoryExists() || $history->createRepository();
(new Illuminate\Database\Migrations\Migrator($history, $databases, new Illuminate\Filesystem\Filesystem))->{$argv[1]}(['migrations']);
EOF
}
up() { laravel run; }
down() { laravel rollback; }
