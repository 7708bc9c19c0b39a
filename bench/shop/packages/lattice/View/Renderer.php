<?php

declare(strict_types=1);

namespace Lattice\View;

final class Renderer
{
    public function __construct(private readonly string $folder)
    {
    }

    /** @param array<string, mixed> $variables */
    public function render(string $template, array $variables): string
    {
        extract($variables, EXTR_SKIP);
        ob_start();
        require "$this->folder/$template.php";
        return ob_get_clean();
    }

    public function escape(string $text): string
    {
        return htmlspecialchars($text);
    }

    public function money(int $cents): string
    {
        return '$' . number_format($cents / 100, 2);
    }
}
