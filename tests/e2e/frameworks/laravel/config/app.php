<?php

declare(strict_types=1);

return [
    'env' => 'production',
    'debug' => false,
    'locale' => 'en',
    'fallback_locale' => 'en',
    'providers' => [
        Illuminate\Database\DatabaseServiceProvider::class,
        Illuminate\Filesystem\FilesystemServiceProvider::class,
        Illuminate\Translation\TranslationServiceProvider::class,
        Illuminate\View\ViewServiceProvider::class,
    ],
];
