<?php

// Installs WordPress and writes its posts. Requested once, then removed.

declare(strict_types=1);

const POSTS = 30;

define('WP_INSTALLING', true);
require __DIR__ . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

// The installer would send a mail, and request a post to try out permalinks.
add_filter('pre_wp_mail', '__return_false');
add_filter('pre_http_request', fn (): WP_Error => new WP_Error('offline'));

$administrator = wp_install('Field notes', 'admin', 'admin@example.org', false)['user_id'];
wp_delete_post(1, true);
$wp_rewrite->set_permalink_structure('/%postname%/');

$paragraph = '<!-- wp:paragraph --><p>' . str_repeat('Notes from another day in the field. ', 12)
    . '</p><!-- /wp:paragraph -->';
for ($number = 1; $number <= POSTS; $number++) {
    wp_insert_post([
        'post_title' => "Post $number",
        'post_content' => str_repeat($paragraph, 5),
        'post_status' => 'publish',
        'post_author' => $administrator,
    ]);
}

// The next request builds the rules anew, for the structure set above.
delete_option('rewrite_rules');
echo 'installed';
