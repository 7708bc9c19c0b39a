<?php

declare(strict_types=1);

namespace Lattice\Http;

use Lattice\View\Renderer;

abstract class Controller
{
    final public function __construct(private readonly Renderer $views)
    {
    }

    /** @param array<string, mixed> $variables */
    protected function page(string $title, string $template, array $variables): Response
    {
        $content = $this->views->render($template, $variables);
        return new Response($this->views->render('layout', ['title' => $title, 'content' => $content]));
    }
}
